# roadsigns pipeline 3 (keep this line: `roadsigns upgrade` reads it)
# A stage, its script in stages/ and its section of params.yaml share a name.
stages:
  plan:
    desc: Note in one file per stage which code, params and raw data it uses now.
    cmd: python -m stages.plan
    always_changed: true
    outs:
      - data/plan:
          cache: false  # or a dep on one of its files would need DVC's cache, which a clone lacks
          persist: true

  ingest:
    desc: Raw files to arrays and a manifest.
    cmd: python -m stages.ingest
    deps: [data/plan/ingest.json]
    params: [data, finder.train]
    outs: [data/ingest, data/scenes]

  split:
    desc: Training, validation and test images, with each physical sign on one side.
    cmd: python -m stages.split
    deps: [data/plan/split.json, data/ingest]
    params: [data.seed, split]
    outs:
      - data/split
      - metrics/split.csv:
          cache: false
          persist: true  # the stage reads it, so that images keep their sides

  render:
    desc: Signs rendered from the catalogue's drawings, and invented ones that teach what is not known.
    cmd: python -m stages.render
    deps: [data/plan/render.json, data/ingest, data/split]
    params: [seed, data.seed, render]
    outs: [data/render]

  train:
    desc: One model in one colour. Its plan names the augment, extract and reduce params that it uses.
    matrix:
      model: ${models}
      color: ${colors}
    cmd: python -m stages.train ${item.model} ${item.color}
    deps:
      - data/plan/train/${item.model}.json
      - data/ingest
      - data/split
      - data/render
    params:
      - seed
      - precision
      - ${item.model}
    outs:
      - data/models/${key}
    metrics:
      - metrics/${key}.json:
          cache: false

  rank:
    desc: The leaderboard, by validation data. Its first row ships.
    cmd: python -m stages.rank
    deps: [data/plan/rank.json, data/models]
    params: [models, colors]
    outs: [data/best]
    plots:  # not `outs`, where a file that git tracks would turn the run cache off
      - metrics/leaderboard.csv:
          cache: false
          template: scatter
          x: parameters
          y: val_accuracy

  refit:
    desc: The best model again, on the training and validation photos together.
    cmd: python -m stages.refit
    deps: [data/plan/refit.json, data/ingest, data/split, data/render, data/best]
    params: [refit]
    outs: [data/refit]

  export:
    desc: The best model, calibrated, as one file.
    cmd: python -m stages.export
    deps: [data/plan/export.json, data/ingest, data/split, data/render, data/best, data/refit]
    params: [export]
    outs: [data/export]
    metrics:
      - metrics/export.json:
          cache: false

  finder:
    desc: A network that finds signs in whole photos. On data without boxes, this and detect do nothing.
    cmd: python -m stages.finder
    deps: [data/plan/finder.json, data/ingest, data/scenes, data/split]
    params: [seed, precision, finder]
    outs: [data/finder]

  detect:
    desc: The finder and the exported model together, scored on whole photos.
    cmd: python -m stages.detect
    deps: [data/plan/detect.json, data/scenes, data/split, data/finder, data/export]
    params: [check.split]
    outs: [data/detect]
    metrics:
      - metrics/finder.json:
          cache: false
    plots:
      - metrics/detections.csv:
          cache: false
          template: scatter
          x: confidence
          y: outcome

  evaluate:
    desc: Paired predictions for the gate, and curves, confusion matrices and figures.
    cmd: python -m stages.evaluate
    deps:
      - data/plan/evaluate.json
      - data/ingest
      - data/split
      - data/render
      - data/models
      - metrics/leaderboard.csv
      - data/export
    params: [seed, augment, extract.hog, check.split]
    outs: [plots/curves, plots/confusion, plots/figures]
    plots:
      - metrics/predictions.csv:
          cache: false
          template: scatter
          x: brightness
          y: export p
          title: The exported model's probability for the true class

  robustness:
    desc: Accuracy on spoiled test images.
    cmd: python -m stages.robustness
    deps: [data/plan/robustness.json, data/ingest, data/split, data/render, data/models, metrics/leaderboard.csv]
    outs: [plots/robustness.csv]

  report:
    desc: One page with everything, and a summary.
    cmd: python -m stages.report
    deps:
      - data/plan/report.json
      - data/ingest
      - data/split
      - data/render
      - data/models
      - metrics/leaderboard.csv
      - data/export
      - data/detect
      - plots/figures
      - plots/robustness.csv
    outs:
      - plots/report.html:
          persist: true  # turns the run cache off, so that restored results get their summary too

plots:
  - plots/curves:
      x: step
      y: val_loss
  - plots/confusion:
      template: confusion
      x: predicted
      y: actual
  - plots/figures
