"""Calibrate one patient, and predict what a 20% drop in afterload would do."""

import cardiuq as cq

model = cq.models.haemodynamics
ranges, tolerances = cq.models.circulation_setup("5p")
measured = {
    "edv": 255,
    "esv": 190,
    "mean_pressure": 98,
    "systolic_pressure": 124,
    "diastolic_pressure": 82,
}
fit = cq.train(model, ranges | {"heart_rate": 84}, tolerances, budget=256).calibrate(measured)

outputs = ["stroke_volume", "mean_pressure"]
effect = cq.effect_of(model, scale={"aortic_resistance": 0.8}, outputs=outputs)
study = cq.propagate(effect, fit, tolerance=0.02)

lower, upper = study.band(0.9)
for name, mean in study.mean.items():
    print(f"{name}: {mean:.1f} {mean.units} (90% from {lower[name]:.1f} to {upper[name]:.1f})")
print(study.verdict)
