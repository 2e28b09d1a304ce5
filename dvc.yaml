# A stage, its script in stages/ and its section of params.yaml share a name.
stages:
  plan:
    desc: Check all params, and note what the chosen models need.
    cmd: python -m stages.plan
    deps:
      - stages/plan.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/augment.py
      - roadsigns/commands.py
      - roadsigns/features
      - roadsigns/local_data.py
      - roadsigns/models
      - roadsigns/plan.py
      - roadsigns/reduce.py
      - roadsigns/review/params.py
      - roadsigns/shipping/params.py
      - roadsigns/sources
      - roadsigns/splitting
      - roadsigns/training
    params:
      - params.yaml:
    outs:
      # Persistent, which turns the run cache off: this stage also clears away unchosen models.
      - data/plan:
          persist: true

  ingest:
    desc: Raw files to arrays and a manifest.
    cmd: python -m stages.ingest
    deps:
      - stages/ingest.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/sources
      - data/plan/ingest.json
      - ${data.source}
    params: [data]
    outs: [data/ingest]

  split:
    desc: Training, validation and test images, with each physical sign on one side.
    cmd: python -m stages.split
    deps:
      - stages/split.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/splitting
      - data/ingest
    params: [data.seed, split]
    outs: [data/split]

  augment:
    desc: Augmented copies of training images, in one folder per model.
    cmd: python -m stages.augment
    deps:
      - stages/augment.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/augment.py
      - data/plan/augment.json
      - data/ingest
      - data/split
    params: [seed, augment]
    outs: [data/augment]

  extract:
    desc: One feature type, if a chosen model needs it.
    matrix:
      feature: ${extract}
      color: ${colors}
    cmd: python -m stages.extract ${item.feature} ${item.color}
    deps:
      - stages/extract.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/features/${item.feature}.py
      - data/plan/extract/${item.feature}.json
      - data/ingest
      - data/augment/jittered
    params:
      - extract.${item.feature}
    outs:
      - data/extract/${item.color}/${item.feature}

  reduce:
    desc: Standardisation, variance filter and PCA, in one folder per model.
    matrix:
      color: ${colors}
    cmd: python -m stages.reduce ${item.color}
    deps:
      - stages/reduce.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/reduce.py
      - data/plan/reduce.json
      - data/split
      - data/extract/${item.color}
    params: [reduce]
    outs:
      - data/reduce/${item.color}

  train:
    desc: One model in one colour. It depends only on its own folders from augment and reduce.
    matrix:
      model: ${models}
      color: ${colors}
    cmd: python -m stages.train ${item.model} ${item.color}
    deps:
      - stages/train.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/augment.py
      - roadsigns/reduce.py
      - roadsigns/training
      - roadsigns/features/gradients.py  # `kernel` extracts it from its own augmented copies
      - roadsigns/models/${item.model}.py
      - data/ingest
      - data/split
      - data/augment/models/${item.model}
      - data/reduce/${item.color}/${item.model}
    params:
      - seed
      - ${item.model}
    outs:
      - data/models/${key}
    metrics:
      - metrics/${key}.json:
          cache: false

  evaluate:
    desc: The leaderboard, paired predictions, curves, confusion matrices and figures.
    cmd: python -m stages.evaluate
    deps:
      - stages/evaluate.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/calibration.py
      - roadsigns/drawing.py
      - roadsigns/evaluation
      - roadsigns/features/hog.py
      - roadsigns/runtime.py
      - data/ingest
      - data/split
      - data/augment
      - data/models
    params: [models, colors, extract.hog, check.split]
    outs: [plots/curves, plots/confusion, plots/figures]
    plots:  # not `outs`, where a file that git tracks would turn the run cache off
      - metrics/leaderboard.csv:
          cache: false
          template: scatter
          x: parameters
          y: val_accuracy
      - metrics/predictions.csv:
          cache: false
          template: scatter
          x: brightness
          title: The last model's probability for the true class

  export:
    desc: The best model by validation, calibrated, as one file.
    cmd: python -m stages.export
    deps:
      - stages/export.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/augment.py
      - roadsigns/calibration.py
      - roadsigns/features
      - roadsigns/runtime.py
      - roadsigns/shipping
      - roadsigns/training/scenes.py
      - data/ingest
      - data/split
      - data/models
    params: [models, colors, export]
    outs: [data/export]

  robustness:
    desc: Accuracy on spoiled test images.
    cmd: python -m stages.robustness
    deps:
      - stages/robustness.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/augment.py
      - roadsigns/features
      - roadsigns/runtime.py
      - roadsigns/shipping/corruptions.py
      - roadsigns/training/scenes.py
      - data/ingest
      - data/split
      - data/models
    params: [models, colors]
    outs: [plots/robustness.csv]

  report:
    desc: One page with everything.
    cmd: python -m stages.report
    deps:
      - stages/report.py
      - roadsigns/__init__.py
      - roadsigns/core
      - roadsigns/calibration.py
      - roadsigns/evaluation/runs.py
      - roadsigns/report
      - data/ingest
      - data/split
      - data/models
      - data/export
      - plots/figures
      - plots/robustness.csv
    params: [models, colors]
    outs: [plots/report.html]

plots:
  - plots/curves:
      x: step
      y: val_loss
  - plots/confusion:
      template: confusion
      x: predicted
      y: actual
  - plots/figures
