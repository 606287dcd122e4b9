"""The folder layouts of single-object data sets. A new one is a module with a `Layout`, and an entry here."""

from sotkit.data.layouts import (
    anti_uav,
    got10k,
    lasot,
    nfs,
    otb,
    own,
    tcolor,
    tnl2k,
    trackingnet,
    uav123,
    uavdt,
    visdrone,
    vot,
)
from sotkit.data.layouts.folder import Folder
from sotkit.data.layouts.own import VIDEO_SUFFIXES, VIDEOS
from sotkit.data.layouts.record import Layout, Listed, Submission

__all__ = ["LAYOUTS", "VIDEOS", "VIDEO_SUFFIXES", "Folder", "Layout", "Listed", "Submission"]

# Those of frame folders. The first that lists anything in a folder has it.
LAYOUTS = (
    vot.VOT,
    otb.OTB,
    tnl2k.TNL2K,
    got10k.GOT10K,
    lasot.LASOT,
    own.FRAMES,
    tcolor.TCOLOR128,
    uav123.UAV123,
    nfs.NFS,
    trackingnet.TRACKINGNET,
    uavdt.UAVDT,
    visdrone.VISDRONE,
    anti_uav.ANTI_UAV,
)
