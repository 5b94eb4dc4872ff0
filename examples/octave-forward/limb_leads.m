function [ecg, time, lead] = limb_leads(depth, axis_angle, conductivity)
% The limb leads of a QRS loop: a dipole in an insulated sphere of radius 150 mm.
% depth: the dipole's distance from the centre, towards the left arm (mm).
% axis_angle: the loop's direction in the frontal plane (degrees). conductivity: S/m.
radius = 0.15;
time = 0:2:100;
lead = 1:3;

% x points to the left and y to the feet, so angles are those of the hexaxial system.
along = [cosd(axis_angle); sind(axis_angle)];
across = [-along(2); along(1)];
phase = pi * time / 100;
moment = 2e-5 * (along * sin(phase) .^ 4 + 0.3 * across * (sin(2 * phase) .* sin(phase)));
source = 1e-3 * depth * [cosd(-30); sind(-30)];

limbs = radius * [cosd([-150 -30 90]); sind([-150 -30 90])];  % right arm, left arm, left leg
potentials = zeros(3, numel(time));
for k = 1:3
    potentials(k, :) = sphere_lead_field(limbs(:, k), source, conductivity)' * moment;
end
ecg = 1e3 * [-1 1 0; -1 0 1; 0 -1 1] * potentials;  % I, II and III in mV
end
