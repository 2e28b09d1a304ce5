"""Hand-crafted features. Each module here is one feature type, and has:

- `LETTER`, its name in a combination such as C+H;
- `Params`, the schema of `extract.<module>` in `params.yaml`;
- `compute(images, params)`, from uint8 (N, H, W, 3 or 1) to float32 (N, length).
"""
