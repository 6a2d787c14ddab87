//! The colors of `rg`, and `--colors`.

use vbash_toolkit::framework::prelude::*;

pub(super) const RESET: &[u8] = b"\x1b[0m";
const NAMES: [&str; 8] = [
    "black", "red", "green", "yellow", "blue", "magenta", "cyan", "white",
];

#[derive(Clone, Copy)]
enum Color {
    Named(usize),
    Indexed(u8),
    Rgb([u8; 3]),
}

impl Color {
    fn parse(text: &str) -> Option<Self> {
        let byte = |text: &str| {
            text.strip_prefix("0x")
                .map_or_else(|| text.parse(), |hex| u8::from_str_radix(hex, 16))
                .ok()
        };
        if let Some(index) = NAMES.iter().position(|name| *name == text) {
            return Some(Self::Named(index));
        }
        match text.split(',').map(byte).collect::<Option<Vec<u8>>>()?[..] {
            [index] => Some(Self::Indexed(index)),
            [red, green, blue] => Some(Self::Rgb([red, green, blue])),
            _ => None,
        }
    }

    /// `layer` is 3 for the foreground, and 4 for the background.
    fn code(self, layer: u8, is_intense: bool) -> String {
        match self {
            Self::Named(index) if is_intense => format!("{layer}8;5;{}", index + 8),
            Self::Named(index) => format!("{layer}{index}"),
            Self::Indexed(index) => format!("{layer}8;5;{index}"),
            Self::Rgb([red, green, blue]) => format!("{layer}8;2;{red};{green};{blue}"),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    foreground: Option<Color>,
    background: Option<Color>,
    is_bold: bool,
    is_underlined: bool,
    is_intense: bool,
}

impl Style {
    /// What switches to it.
    pub(super) fn escape(&self) -> Vec<u8> {
        let codes = [
            Some("0".into()),
            self.is_bold.then(|| "1".into()),
            self.is_underlined.then(|| "4".into()),
            self.foreground.map(|color| color.code(3, self.is_intense)),
            self.background.map(|color| color.code(4, self.is_intense)),
        ];
        codes
            .into_iter()
            .flatten()
            .flat_map(|code: String| format!("\x1b[{code}m").into_bytes())
            .collect()
    }
}

pub(super) struct Colors {
    pub(super) path: Style,
    pub(super) line: Style,
    pub(super) column: Style,
    pub(super) matched: Style,
}

impl Default for Colors {
    fn default() -> Self {
        let colored = |name| Style {
            foreground: Color::parse(name),
            ..Style::default()
        };
        let matched = Style {
            is_bold: true,
            ..colored("red")
        };
        Self {
            path: colored("magenta"),
            line: colored("green"),
            column: Style::default(),
            matched,
        }
    }
}

impl Colors {
    /// Applies `PART:none`, `PART:fg:COLOR`, `PART:bg:COLOR` or `PART:style:STYLE`.
    pub(super) fn change(&mut self, spec: &str) -> Result<()> {
        let invalid = || Error::new(format_args!("invalid color spec format: '{spec}'"));
        let lower = spec.to_lowercase();
        let (part, change) = lower.split_once(':').ok_or_else(invalid)?;
        let style = match part {
            "path" => &mut self.path,
            "line" => &mut self.line,
            "column" => &mut self.column,
            "match" => &mut self.matched,
            _ => return Err(invalid()),
        };
        match change.split_once(':').unwrap_or((change, "")) {
            ("none", "") => *style = Style::default(),
            ("fg", color) => style.foreground = Some(Color::parse(color).ok_or_else(invalid)?),
            ("bg", color) => style.background = Some(Color::parse(color).ok_or_else(invalid)?),
            ("style", name @ ("bold" | "nobold")) => style.is_bold = name == "bold",
            ("style", name @ ("underline" | "nounderline")) => {
                style.is_underlined = name == "underline"
            }
            ("style", name @ ("intense" | "nointense")) => style.is_intense = name == "intense",
            _ => return Err(invalid()),
        }
        Ok(())
    }
}
