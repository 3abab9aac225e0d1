"""The labels for the order of a tensor's axes."""

import enum

from typeir._support.errors import InvalidTypeError, brief, one_of


class Layout(enum.Enum):
    """The order of a tensor's axes in memory. It is a label, not checked against the rank."""

    NCHW = "NCHW"
    NHWC = "NHWC"
    NHWC4 = "NHWC4"
    HWKC = "HWKC"
    HWCK = "HWCK"
    KCHW = "KCHW"
    CKHW = "CKHW"
    KHWC = "KHWC"
    CHWK = "CHWK"
    HW = "HW"
    HW4 = "HW4"
    NC = "NC"
    NC4 = "NC4"
    NC4HW4 = "NC4HW4"
    NCDHW = "NCDHW"
    NDHWC = "NDHWC"
    NWC = "NWC"
    NCW = "NCW"

    def __repr__(self) -> str:
        return f"Layout.{self.name}"


def optional_layout(layout: Layout | str | None) -> Layout | None:
    """Return a layout, given as a member or by name."""
    if layout is None or isinstance(layout, Layout):
        return layout
    if isinstance(layout, str) and (member := Layout.__members__.get(layout.strip().upper())):
        return member
    raise InvalidTypeError(f"a layout must be {one_of(Layout.__members__)}, got {brief(layout)}")
