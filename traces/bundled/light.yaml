# The figures are what `tracemix profile` measures in 8 h 25 min of one Motorola phone (Android 6): batterystats.txt in
# github.com/tushargargght/BatteryUsageMonitor, commit 4c7a9130624a. One phone is not a population.
# Library workloads stand in for its apps. The background rate, of all apps and the system, is a lower bound.
description: Screen on for 26%, mostly reading. Figures from a Motorola's history in tushargargght/BatteryUsageMonitor.
duration: 4h
seed: 1
screen_on: 25.9%
session: 5min
brightness: 31
apps:
  - {trace: browsing, share: 85.6%, background: 0/h}
  - {trace: messaging, share: 12.1%, visit: 86s, background: 126/h}
  - {trace: photos, share: 2.3%, visit: 14s, background: 0/h}
