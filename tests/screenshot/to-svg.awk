# Turns the output of `tmux capture-pane -e -N` into SVG. Run it with LC_ALL=C and -v columns=N.
BEGIN {
    cell = 8.43; line = 17; pad = 10
    split("000000 cd3131 0dbc79 e5e510 2472c8 bc3fbc 11a8cd e5e5e5 666666 f14c4c 23d18b f5f543 3b8eea d670d6 29b8db ffffff", basic)
    reset()
}

function reset() { fg = "#d3d8e4"; bg = "#1b1e26"; bold = dim = italic = reverse = 0 }

function level(n) { return n ? 55 + 40 * n : 0 }

function indexed(n) {
    if (n < 16) return "#" basic[n + 1]
    if (n >= 232) return sprintf("#%02x%02x%02x", 10 * n - 2312, 10 * n - 2312, 10 * n - 2312)
    return sprintf("#%02x%02x%02x", level(int((n - 16) / 36)), level(int((n - 16) / 6) % 6), level((n - 16) % 6))
}

function apply(codes,    count, code, i, n, colour) {
    count = split(codes, code, ";")
    for (i = 1; i <= count; i++) {
        n = code[i] + 0
        if (n == 38 || n == 48) {
            colour = code[i + 1] == 5 ? indexed(code[i + 2]) : sprintf("#%02x%02x%02x", code[i + 2], code[i + 3], code[i + 4])
            if (n == 38) fg = colour; else bg = colour
            i += code[i + 1] == 5 ? 2 : 4
        } else if (n == 0) reset()
        else if (n == 1) bold = 1
        else if (n == 2) dim = 1
        else if (n == 3) italic = 1
        else if (n == 7) reverse = 1
        else if (n == 39) fg = "#d3d8e4"
        else if (n == 49) bg = "#1b1e26"
        else if (n >= 30 && n <= 37) fg = indexed(n - 30)
    }
}

function draw(text,    letters, width, x, y, style) {
    letters = text
    gsub(/[\200-\277]/, "", letters)
    width = length(letters) * cell
    x = pad + column * cell; y = pad + (NR - 1) * line
    column += length(letters)
    if (width && (reverse || bg != "#1b1e26"))
        fills = fills sprintf("<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='%s'/>\n", x, y, width + 0.5, line, reverse ? fg : bg)
    if (!match(text, /[^ ](.*[^ ])?/)) return
    x += (RSTART - 1) * cell; width -= (length(text) - RLENGTH) * cell
    text = substr(text, RSTART, RLENGTH)
    gsub(/&/, "\\&amp;", text); gsub(/</, "\\&lt;", text); gsub(/ /, "\302\240", text)
    style = (bold ? " font-weight='bold'" : "") (italic ? " font-style='italic'" : "") (dim ? " opacity='0.6'" : "")
    texts = texts sprintf("<text x='%.1f' y='%d' textLength='%.1f' fill='%s'%s>", x, y + 13, width, reverse ? bg : fg, style) text "</text>\n"
}

{
    column = 0
    rest = $0
    while (match(rest, /\033\[[0-9;]*m/)) {
        before = substr(rest, 1, RSTART - 1); escape = substr(rest, RSTART + 2, RLENGTH - 3)
        rest = substr(rest, RSTART + RLENGTH)
        draw(before)
        apply(escape)
    }
    draw(rest)
}

END {
    width = columns * cell + 2 * pad; height = NR * line + 2 * pad
    printf "<svg xmlns='http://www.w3.org/2000/svg' shape-rendering='crispEdges' viewBox='0 0 %d %d' width='%d' height='%d'", width, height, width, height
    print " font-family='DejaVu Sans Mono, Menlo, Consolas, monospace' font-size='14'>"
    print "<rect width='100%' height='100%' rx='8' fill='#1b1e26'/>"
    print fills texts "</svg>"
}
