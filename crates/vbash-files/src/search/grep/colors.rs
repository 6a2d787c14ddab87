//! grep's colours, from `GREP_COLORS`.

use vbash_toolkit::framework::prelude::*;

/// The terminal's codes for each part of the output. An empty one leaves its part plain.
#[derive(Default)]
pub(super) struct Colors {
    pub(super) selected_match: Vec<u8>,
    pub(super) context_match: Vec<u8>,
    pub(super) selected_line: Vec<u8>,
    pub(super) context_line: Vec<u8>,
    pub(super) name: Vec<u8>,
    pub(super) number: Vec<u8>,
    pub(super) offset: Vec<u8>,
    pub(super) separator: Vec<u8>,
    erases_line: bool,
}

impl Colors {
    pub(super) fn from_environment(cx: &Context, is_inverted: bool) -> Self {
        let mut colors = Self {
            erases_line: true,
            ..Self::default()
        };
        let old_style = [
            &b"mt="[..],
            &cx.var("GREP_COLOR")
                .filter(|code| !code.is_empty())
                .unwrap_or("01;31".into()),
        ];
        let mut is_reversed = false;
        for list in [
            "fn=35:ln=32:bn=32:se=36".into(),
            old_style.concat(),
            cx.var("GREP_COLORS").unwrap_or_default(),
        ] {
            for entry in list.split_str(":") {
                let (key, code) = entry.split_once_str("=").unwrap_or((entry, b""));
                match key {
                    _ if !code
                        .iter()
                        .all(|&byte| byte == b';' || byte.is_ascii_digit()) =>
                    {
                        break;
                    }
                    b"mt" => {
                        (colors.selected_match, colors.context_match) = (code.into(), code.into())
                    }
                    b"ms" => colors.selected_match = code.into(),
                    b"mc" => colors.context_match = code.into(),
                    b"sl" => colors.selected_line = code.into(),
                    b"cx" => colors.context_line = code.into(),
                    b"fn" => colors.name = code.into(),
                    b"ln" => colors.number = code.into(),
                    b"bn" => colors.offset = code.into(),
                    b"se" => colors.separator = code.into(),
                    b"ne" => colors.erases_line = false,
                    b"rv" => is_reversed = true,
                    _ => {}
                }
            }
        }
        if is_reversed && is_inverted {
            std::mem::swap(&mut colors.selected_line, &mut colors.context_line);
        }
        colors
    }

    #[inline]
    pub(super) fn paint(&self, out: &Output, color: &[u8], text: &[u8]) -> Result<()> {
        if color.is_empty() {
            return out.write(text);
        }
        self.switch(out, color)?;
        out.write(text)?;
        self.switch(out, b"")
    }

    pub(super) fn switch(&self, out: &Output, color: &[u8]) -> Result<()> {
        write!(
            out,
            "\x1b[{}m{}",
            color.as_bstr(),
            if self.erases_line { "\x1b[K" } else { "" }
        )
    }
}
