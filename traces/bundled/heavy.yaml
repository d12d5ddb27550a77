# The figures are what `tracemix profile` measures in 1 h 2 min of one Redmi K80 Pro (Android 15): batterystats.txt in
# github.com/Fishbonec/Bugreport-of-Andorid-smart-phone-by-ADB, commit 22aa138584a3 (MIT). One phone is not a population.
# Library workloads stand in for its apps. The background rate, of all apps and the system, is a lower bound.
description: Screen on for 68%, mostly video. Figures from a Redmi's history in Fishbonec/Bugreport-of-Andorid-smart-phone-by-ADB.
duration: 1h
seed: 1
screen_on: 68.5%
session: 2min21s
brightness: 25
apps:
  - {trace: streaming, share: 72.3%, visit: 2min47s, background: 0/h}
  - {trace: messaging, share: 16.4%, visit: 23s, background: 74/h}
  - {trace: browsing, share: 11.3%, visit: 8.7s, background: 0/h}
