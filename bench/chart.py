"""Speeds as bars that grow either way from the native program's, on a logarithmic scale."""

import math

WIDTH, HEADING, ROW, BAR = 720, 50, 15, 10
FASTER, SLOWER = "#2a78d6", "#e07b39"

Speeds = dict[str, float]


def position(ratio: float) -> float:
    return 340 + 150 * math.log10(ratio)


def text(x: float, y: float, content: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}">{content}</text>'


def bar(y: float, label: str, ratio: float) -> list[str]:
    left, right = sorted([position(1), position(ratio)])
    figure = f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2g}x"
    baseline = y + BAR - 1
    if ratio >= 1:
        colour = FASTER
        caption = text(right + 4, baseline, figure)
    else:
        colour = SLOWER
        caption = text(left - 4, baseline, figure, "end")
    shape = f'<rect x="{left:.0f}" y="{y}" width="{max(right - left, 1):.0f}" height="{BAR}" fill="{colour}"/>'
    return [text(10, baseline, label), shape, caption]


def panel(top: int, title: str, speeds: Speeds) -> list[str]:
    first_row = top + HEADING
    bottom = first_row + ROW * len(speeds)
    parts = [text(10, top + 20, title, weight="bold")]
    for ratio in 0.1, 1, 10, 100:
        x = position(ratio)
        colour = "#333" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{x:.0f} {first_row - 6}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x, first_row - 11, f"{ratio}x", "middle"))
    for number, (label, ratio) in enumerate(speeds.items()):
        parts += bar(first_row + ROW * number, label, ratio)
    return parts


def draw(panels: dict[str, Speeds]) -> str:
    parts = []
    height = 0
    for title, speeds in panels.items():
        parts += panel(height, title, speeds)
        height += HEADING + ROW * len(speeds) + 8
    style = 'font-family="sans-serif" font-size="11" fill="#333"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {style}>'
    background = f'<rect width="{WIDTH}" height="{height}" fill="white"/>'
    return "\n".join([opening, background, *parts, "</svg>\n"])
