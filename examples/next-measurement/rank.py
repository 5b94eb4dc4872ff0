"""Rank the measurements that would best tell how much a 20% drop in afterload helps."""

import cardiuq as cq

model = cq.models.haemodynamics
ranges, tolerances = cq.models.circulation_setup("5p")
measured = {"edv": 255, "esv": 190}
fit = cq.train(model, ranges | {"heart_rate": 84}, tolerances, budget=256).calibrate(measured)

noise = {
    "ejection_time": 10,
    "peak_aortic_flow": 40,
    "cardiac_output": 0.4,
    "wedge_pressure": 2,
    "central_venous_pressure": 1.5,
    "systolic_pressure": 5,
}
effect = cq.effect_of(model, scale={"aortic_resistance": 0.8}, outputs="stroke_volume", also=noise)
study = cq.propagate(effect, fit, method="quasi-monte-carlo", budget=1000, tolerance=0.05)
ranking = cq.rank_measurements(study, "stroke_volume_change", noise)
print(ranking)
