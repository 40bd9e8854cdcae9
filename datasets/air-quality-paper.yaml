# The experiment of "Interval Deep Learning for Uncertainty Quantification in Safety Applications":
# predict carbon monoxide from drifting sensors. datasets/get-air-quality fetches the table.
data:
  file: AirQualityUCI.csv
  features: [PT08.S2(NMHC), PT08.S3(NOx), PT08.S4(NO2), PT08.S5(O3), T, RH, AH]
  targets: [CO(GT)]
  missing: [-200]
  date: Date
  date_order: day-first
  uncertainty:
    - beta: 1%
    - columns: [PT08.S3(NOx)]
      months: [3, 4, 5, 6]
      beta: 10%
  split: {by: week, every: 5}

model:
  hidden: [500, 500, 500]
  activation: relu
  init_scale: 0.1

stages:
  # A warm start with small weights, which keeps the intervals narrow.
  - kind: point
    optimizer: adam
    epochs: 20
    batch: 256
    rate: 1e-3
    schedule: cosine
    l1: 1e-4

  # For the paper's other optimizers, try sgd at rate 5e-6 or momentum at rate 5e-7.
  - kind: enclose
    optimizer: i-adam
    epochs: 100
    batch: 256
    rate: 1e-7
    eps: 1e-2
    clip: 1
