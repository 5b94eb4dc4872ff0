"""Solves the problem in an NPZ file with OpenMEEG. `two_spheres.py` runs this."""

import sys
from time import perf_counter, process_time

import numpy as np
import openmeeg as om
from openmeeg._openmeeg_wrapper import OrientedMesh, SimpleDomain

om.set_log_level("error")
problem = np.load(sys.argv[1])
inward = problem["triangles"][:, ::-1].copy()
inner, shell = problem["conductivities"]
inside, outside = SimpleDomain.Inside, SimpleDomain.Outside
dipoles = [[*position, *moment] for position in problem["dipoles"] for moment in np.eye(3)]

start = np.array([perf_counter(), process_time()])
geometry = om.make_geometry(
    {name: (problem[name], inward) for name in ("inner", "outer")},
    {name: [(name, OrientedMesh.Normal)] for name in ("inner", "outer")},
    {
        "core": ([("inner", inside)], inner),
        "shell": ([("inner", outside), ("outer", inside)], shell),
        "air": ([("outer", outside)], 0),
    },
)
head = om.HeadMat(geometry)
head.invert()
sources = om.DipSourceMat(geometry, om.Matrix(np.asfortranarray(dipoles)), "core")
sensors = om.Sensors(om.Matrix(np.asfortranarray(problem["outer"])), geometry)
gain = om.GainEEG(head, sources, om.Head2EEGMat(geometry, sensors))
np.savez(sys.argv[2], seconds=[perf_counter(), process_time()] - start, volts=gain.array())
