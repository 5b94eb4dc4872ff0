function diastolic_pressure = simulate(resistance, compliance)
% Replace this with your model: pressure falls from 120 mmHg during 0.5 s of diastole.
diastolic_pressure = 120 * exp(-0.5 / (resistance * compliance));
end
