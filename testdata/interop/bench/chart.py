"""Each workload's speed beside the fastest peer's, as a bar chart in SVG."""

from bench.shapes import Figures

WIDTH, LEFT, BAR = 720, 120, 18


def chart(loads: list[Figures]) -> str:
    title = "The fastest peer's time over Alluvia's, for a first load. At the line they are level."
    parts, y = [f'<text x="8" y="18">{title}</text>'], 30
    unit = (WIDTH - LEFT - 120) / max(1, *(f.ratio() for f in loads))
    for f in sorted(loads, key=Figures.ratio, reverse=True):
        length = round(unit * f.ratio())
        label = f"{f.ratio():.1f}, {min(f.peers(), key=f.seconds)}"
        parts.append(
            f'<text x="{LEFT - 6}" y="{y + 12}" text-anchor="end">{f.workload}</text>'
            f'<rect x="{LEFT}" y="{y}" width="{length}" height="{BAR - 3}" fill="#0b7285"/>'
            f'<text x="{LEFT + length + 4}" y="{y + 12}">{label}</text>'
        )
        y += BAR
    parts.append(f'<path d="M{LEFT + round(unit)} 26V{y}" stroke="#868e96"/>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])
