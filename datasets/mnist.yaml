# Digits whose every pixel may be off by 0.1. Give an IDX file of images with --data; its labels lie beside it.
data:
  uncertainty: {tolerance: 0.1}
  limits: {lower: 0, upper: 1}
  split: {by: last, rows: 2000}
model:
  layers:
    - {kind: conv, filters: 16, kernel: 4, stride: 2, padding: 1}
    - {kind: conv, filters: 32, kernel: 4, stride: 2, padding: 1}
  hidden: [100]
stages: [{kind: bounds, stretch: 2}]
