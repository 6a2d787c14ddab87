"""The workloads' results as bars that grow either way from real bash, on a logarithmic scale."""

import math

from workloads import Result

WIDTH, TOP, ROW, BAR = 760, 52, 28, 10
OURS, THEIRS = "#2a78d6", "#e07b39"


def position(ratio: float) -> float:
    return 440 + 115 * math.log10(ratio)


def text(x: float, y: float, content: str, anchor: str = "start", colour: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{content}</text>'


def bar(y: float, ratio: float | None, colour: str) -> list[str]:
    if ratio is None:
        return [text(position(1) - 4, y + BAR - 1, "fails or differs", "end", colour)]
    left, right = sorted([position(1), position(ratio)])
    x, anchor = (right + 4, "start") if ratio >= 1 else (left - 4, "end")
    shape = f'<rect x="{left:.0f}" y="{y}" width="{max(right - left, 1):.0f}" height="{BAR}" fill="{colour}"/>'
    return [shape, text(x, y + BAR - 1, f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2g}x", anchor)]


def draw(results: list[Result]) -> str:
    bottom = TOP + ROW * len(results)
    parts = [f'<rect width="{WIDTH}" height="{bottom + 8}" fill="white"/>']
    parts += [text(10, 18, "Speed relative to real bash. Further right is faster.")]
    parts += [text(620, 18, "■ sandbox", colour=OURS), text(690, 18, "■ bashkit", colour=THEIRS)]
    for ratio in 0.01, 0.1, 1, 10, 100:
        x, colour = position(ratio), "#333" if ratio == 1 else "#ddd"
        parts += [f'<path d="M{x:.0f} {TOP - 6}V{bottom}" stroke="{colour}"/>']
        parts += [text(x, TOP - 11, "bash" if ratio == 1 else f"{ratio}x", "middle")]
    for number, result in enumerate(results):
        y = TOP + ROW * number
        parts += [text(10, y + 14, f"{result.workload.group}: {result.workload.name}")]
        parts += bar(y, result.ours, OURS) + bar(y + BAR + 1, result.bashkit, THEIRS)
    size = f'viewBox="0 0 {WIDTH} {bottom + 8}" font-family="sans-serif" font-size="11"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
