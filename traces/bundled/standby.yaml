# The figures are what `tracemix profile` measures in 9 h 48 min of one Google Pixel (Android 8.1): the bug report in
# github.com/lixw1021/DriverMiles, commit 84b75214f6ad. One phone is not a population.
# Library workloads stand in for its apps. The background rates are lower bounds.
description: A phone left lying, woken 41 times an hour. Figures from a Pixel's history in lixw1021/DriverMiles.
duration: 8h
seed: 1
screen_on: 0.145%
session: 8.5s
brightness: 25
apps:
  - {trace: browsing, share: 100%, visit: 8.5s, background: 0/h}
  - {trace: messaging, background: 32.5/h}
  - {trace: mail, background: 8.5/h}
