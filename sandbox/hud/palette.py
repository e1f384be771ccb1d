"""The HUD's colours, as 0xRRGGBBAA. CPU and GPU differ in a way that colour-blind eyes can see."""

PANEL = 0x0C0F16E0
SOLID_PANEL = 0x0C0F16FF
PLATE = 0x000000E6
ERROR_PANEL = 0x3A0D12F0
WELL = 0x07090EEC
RULE = 0xFFFFFF24
TEXT = 0xF2F5FAFF
DIM = 0xA6B0C2FF
HEADING = 0x8FD0C4FF
ACCENT = 0xFFD479FF
CPU = 0x5CB8FFFF
GPU = 0xFF9F43FF
WAIT = 0x566178FF
LIMITS = 0x7BE3A0FF, 0xFFD479FF  # the graph's lines
HITCH = 0xFF5468FF
HITCH_TEXT = 0xFF8E9BFF
QUALITY_CHANGE = 0xD49BFFFF


def premultiplied(color: int) -> bytes:
    *channels, alpha = color.to_bytes(4, "big")
    return bytes([*(round(channel * alpha / 255) for channel in channels), alpha])
