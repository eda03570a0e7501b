"""A minimal 64-bit DLL that Windows will load: headers, and sections that hold only zeros."""

import struct

_PAGE, _FILE_ALIGNMENT = 0x1000, 0x200
_READABLE_DATA, _WRITABLE = 0x40000040, 0x80000000


def write_dll(path, sections):
    """`sections` maps a name to its size and whether it is writable."""
    table, address, offset = b"", _PAGE, 2 * _FILE_ALIGNMENT
    for name, (size, writable) in sections.items():
        flags = _READABLE_DATA | _WRITABLE * writable
        table += struct.pack(
            "<8s4I12xI", name.encode(), size, address, _FILE_ALIGNMENT, offset, flags
        )
        address, offset = address + size, offset + _FILE_ALIGNMENT
    header = struct.pack("<4sHH12xHH", b"PE\0\0", 0x8664, len(sections), 240, 0x2022)
    optional = struct.pack("<H22xQII", 0x20B, 0x7A0000000, _PAGE, _FILE_ALIGNMENT)
    optional += struct.pack("<6H4xII4xHH", 6, 0, 0, 0, 6, 0, address, 2 * _FILE_ALIGNMENT, 3, 0)
    optional += struct.pack("<4Q4xI128x", 1 << 20, _PAGE, 1 << 20, _PAGE, 16)
    stub = struct.pack("<2s58xI", b"MZ", 64)
    path.write_bytes((stub + header + optional + table).ljust(offset, b"\0"))
