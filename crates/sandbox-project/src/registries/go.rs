//! The settings of go.

use sandbox_settings::Format;

use super::found::Found;
use super::source::{Source, Value};

pub(super) fn read(found: &mut Found<'_>) {
    for name in ["GOPROXY", "GOSUMDB"] {
        let in_variables = Value::of_variable(name).map(|value| (Source::variables(), value));
        let in_file = || {
            let source = Source::of_user(&[".config/go/env"]).pop()?;
            let value = Value::literal(source.settings(Format::GoEnv).get(&[name])?);
            Some((source, value))
        };
        let Some((source, list)) = in_variables.or_else(in_file) else {
            continue;
        };
        for word in list.text.split([',', '|', ' ']) {
            // A proxy may be named without its scheme.
            let is_bare = name == "GOPROXY" && word.contains('.') && !word.contains("://");
            let scheme = if is_bare { "https://" } else { "" };
            let url = Value {
                text: format!("{scheme}{word}"),
                variables: list.variables.clone(),
            };
            found.registry(&source, &url, name == "GOPROXY");
        }
    }
    found.netrc();
}
