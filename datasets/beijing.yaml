# The next hour's PM2.5 from the last 24, with the last year held out. Give the UCI Beijing PM2.5 table with --data.
data:
  features: [pm2.5, DEWP, TEMP, PRES, Iws, cbwd, hour]
  categorical: cbwd
  targets: pm2.5
  uncertainty: [{tolerance: 1%}, {columns: hour, tolerance: 0}]
  window: {length: 24, horizon: 1, time: No}
  split: {by: last, rows: 8760}
model:
  layers: [{kind: gru, units: 32}]
stages: [{kind: bounds}, {kind: calibrate}]
