"""Writes the samples beside it with the formats' own programs: pip install vtk gmsh hdf5storage.

Each mesh is the box from (0, 0, 0) to (2, 3, 4). Solid ones have label 7 below x = 1, and 9 above.
"""

import os
from pathlib import Path

import gmsh
import hdf5storage
import numpy as np
from vtkmodules import vtkIOGeometry, vtkIOLegacy, vtkIOPLY, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import (
    vtkCleanPolyData,
    vtkPolyDataNormals,
    vtkStripper,
    vtkTriangleFilter,
)
from vtkmodules.vtkFiltersGeneral import vtkDataSetTriangleFilter
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter


def through(data, *steps):
    for step in steps:
        step.SetInputData(data)
        step.Update()
        data = step.GetOutput()
    return data


def write(name, data, kind, **settings):
    writer = kind(file_name=name, **settings)
    writer.SetInputData(data)
    writer.Write()


def with_vtk():
    box = vtkImageData(dimensions=(3, 2, 2), spacing=(1, 3, 4))
    quads = through(
        box, vtkDataSetSurfaceFilter(), vtkCleanPolyData(), vtkPolyDataNormals(splitting=False)
    )
    strips = through(quads, vtkTriangleFilter(), vtkStripper())
    solid = through(box, vtkDataSetTriangleFilter())
    corners = vtk_to_numpy(solid.GetCells().GetConnectivityArray()).reshape(-1, 4)
    x = vtk_to_numpy(solid.GetPoints().GetData())[corners, 0].mean(axis=1)
    labels = numpy_to_vtk(np.where(x < 1, 7, 9).astype("i4"), deep=True)
    labels.SetName("tissue id")
    solid.GetCellData().SetScalars(labels)
    encodings = {
        "text": {"data_mode": 0},
        "inline": {"data_mode": 1, "compressor": None, "byte_order": 0},
        "raw": {"encode_appended_data": False, "header_type": 64},
        "default": {},
    }
    for name, settings in encodings.items():
        write(f"surface-{name}.vtp", quads, vtkIOXML.vtkXMLPolyDataWriter, **settings)
        write(f"solid-{name}.vtu", solid, vtkIOXML.vtkXMLUnstructuredGridWriter, **settings)
    write("surface-strips.vtk", strips, vtkIOLegacy.vtkPolyDataWriter)
    for code, name in [(1, "text"), (2, "binary")]:
        write(f"surface-{name}.ply", quads, vtkIOPLY.vtkPLYWriter, file_type=code)
        write(f"surface-{name}.stl", quads, vtkIOGeometry.vtkSTLWriter, file_type=code)
        for version in (42, 51):
            legacy = {"file_type": code, "file_version": version}
            write(f"surface-{name}-{version}.vtk", quads, vtkIOLegacy.vtkPolyDataWriter, **legacy)
            write(f"solid-{name}-{version}.vtk", solid, vtkIOLegacy.vtkDataSetWriter, **legacy)


def with_gmsh():
    gmsh.initialize()
    halves = [(3, gmsh.model.occ.addBox(x, 0, 0, 1, 3, 4)) for x in (0, 1)]
    gmsh.model.occ.fragment(halves[:1], halves[1:])
    gmsh.model.occ.synchronize()
    gmsh.model.addPhysicalGroup(3, [1], 7, "lung")
    gmsh.model.addPhysicalGroup(3, [2], 9, "left ventricle")
    gmsh.option.setNumber("Mesh.MeshSizeMin", 5)
    gmsh.model.mesh.generate(3)
    for version in (2.2, 4.1):
        for binary, name in enumerate(["text", "binary"]):
            gmsh.option.setNumber("Mesh.MshFileVersion", version)
            gmsh.option.setNumber("Mesh.Binary", binary)
            gmsh.write(f"solid-{name}-{version * 10:.0f}.msh")
    gmsh.option.setNumber("Mesh.SaveAll", 1)
    gmsh.write("solid-with-faces.msh")


def with_hdf5storage():
    run = {"potvals": np.arange(15.0).reshape(3, 5), "unit": "uV", "samplefrequency": 500.0}
    hdf5storage.savemat(
        "run-7.3.mat", {"ts": run}, store_python_metadata=False, truncate_existing=True
    )


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    with_vtk()
    with_hdf5storage()
    with_gmsh()
