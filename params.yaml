# Every key is described in docs/parameters.md.
seed: 0                    # rendering, augmentation and training
precision: auto            # bfloat16 where the processor has it, or float32
colors: [rgb, gray]
models: [logreg, mlp, kernel, cnn, lenet, signnet]

data:
  source: demo             # demo, gtsrb, the path of a folder or archive, or null for drawings alone
  drawings: null           # a folder of catalogue drawings, each named for its class
  size: auto               # pixels a side; auto follows the training images (32 to 200)
  seed: 0                  # the demo's images and the split
  layout: auto             # or folders, table, coco, labelme, cvat, voc, yolo, pickles
  columns:                 # a table's own names, where they are not the usual ones
    {path: null, label: null, split: null, group: null, x1: null, y1: null, x2: null, y2: null,
     x: null, y: null, cx: null, cy: null, width: null, height: null, xyxy: null, xywh: null}
  mirror: []               # such as [[keep-left, keep-right], [give-way, give-way]]
  skip_unreadable: false

split:
  val_per_class: 5
  val_share: 0.1           # takes over when it gives more images
  test_share: 0.2          # when the data has no test split

render:
  per_class: 1200          # signs from each class's drawings
  max_images: 80000

augment:
  flip: label-aware        # or blind, none
  rotation: 10             # degrees
  brightness: 0.1
  copies: 12               # per training image, for the feature models
  max_copies: 20000
  copy_zoom: 0.15          # recipe A has neither of these two
  copy_shift: 0.05
  balance_rotation: 15     # degrees
  balance_shift: 0.08
  balance_shear: 0.1

extract:
  color: {bins: 64}
  edges: {bins: 64}
  cooccurrence: {levels: 3, distance: auto}
  hog: {orientations: 9, cell: auto, block: 2}

reduce:
  variance_kept: 0.3
  pca_variance: 0.95

logreg:
  method: tuned            # or recipe, here and in mlp, cnn and lenet
  features: [color, edges, cooccurrence, hog]
  reduced: [hog]
  lr: 0.02                 # the recipe's are 0.001 and 50 epochs
  weight_decay: 3
  batch_size: 256
  epochs: 10
  max_steps: 4000
  patience: 25             # validation checks, with `recipe`
  check_every: auto        # steps

mlp:
  method: tuned
  features: [color, edges, cooccurrence]
  reduced: [hog]
  variance_kept: 0.5
  reduced_hidden: [50, 30]
  lr: 0.02                 # the recipe's are 0.001 and 50 epochs
  weight_decay: 3
  batch_size: 256
  epochs: 10
  max_steps: 4000
  patience: 25
  check_every: auto

kernel:
  copies: 60000
  dimensions: 700
  centres: 8000
  gamma: 0.7
  ridge: 0.01

cnn:
  method: tuned
  lr: 0.002                # the recipe's are 0.001, a dropout of 0.5 and 50 epochs
  batch_size: 32
  dropout: 0.2
  epochs: 20
  max_steps: 12000
  patience: 200
  check_every: auto
  lr_patience: 50
  lr_drop: 0.1
  min_lr: 0.000001

lenet:
  method: tuned
  lr: 0.001                # the recipe's is 0.0005
  batch_size: 32
  dropout: 0.35
  epochs: 60
  max_steps: 14000
  patience: 25
  check_every: 100

signnet:
  profile: default         # quick, default or best; a null below takes the profile's value
  steps: null
  lr: null
  batch_size: null
  width: null
  size: null
  pretrained: null
  members: null
  looks: null

refit: true                # the model that ships learns the validation photos too

export:
  accept_share: 0.99       # of real validation signs

finder:                    # where the data has boxes
  train: true
  steps: null              # null follows the number of signs
  lr: 0.002
  batch_size: 48
  pasted: 2                # rendered signs that it tries to paste into each patch
  threshold: 0.2           # the least chance of a sign that is listed

check:
  split: val               # or test
  tolerance: 0.002         # drop in accuracy that is always allowed
  seed_spread: 0.1         # further allowed drop, as a share of the error rate
  z: 3.0                   # standard errors
  export_z: 2.0            # the same, for the exported model
  accepted_drop: 0.05      # fall in the share that the export accepts
  probability_drop: 0.15   # fall in the mean probability of the true class
  class_drop: 0.6          # fall in one class's recall that counts as a collapse
  floors: {}               # such as {export: 0.99, cnn-rgb: 0.9}
