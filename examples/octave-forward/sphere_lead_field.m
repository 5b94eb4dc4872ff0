function field = sphere_lead_field(electrode, source, conductivity)
% The potential on an insulated homogeneous sphere for each component of a unit dipole inside it.
radius = norm(electrode);
offset = electrode - source;
distance = norm(offset);
boundary = (electrode / radius + offset / distance) / (radius * distance + electrode' * offset);
field = (2 * offset / distance ^ 3 + boundary) / (4 * pi * conductivity);
end
