"""Each module here is one model, and has:

- `Params`, a `ModelSection` that checks the model's section of `params.yaml` and states its `needs`;
- `train(job, params)`, which returns one `Trained` for each variant that it tried.
"""
