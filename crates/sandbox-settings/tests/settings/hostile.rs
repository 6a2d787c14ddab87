//! Hostile files end in an answer, on a small stack.

use sandbox_settings::Format::{self, *};
use sandbox_settings::{allowed_settings, without_tokens};

const FORMATS: [Format; 7] = [Bunfig, Bundle, Git, Npmrc, Pip, Yarnrc, YarnrcYml];

fn read_in_every_format(texts: Vec<String>) {
    let read = move || {
        for text in &texts {
            for format in FORMATS {
                let _ = without_tokens(format, text.as_bytes());
                let _ = allowed_settings(format, text.as_bytes());
            }
        }
    };
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    thread.spawn(read).unwrap().join().unwrap();
}

#[test]
fn long_repeats() {
    let units = [
        "[",
        "- ",
        "a.",
        "token=",
        "://u:p@",
        "_auth=a\n",
        "${",
        " ",
        "#\n",
    ];
    let texts = units.map(|unit| unit.repeat((32 << 10) / unit.len()));
    read_in_every_format(texts.into());
}

#[test]
fn deep_nesting_and_aliases() {
    let dotted = format!("{}a = {{", "a.".repeat(70)).repeat(70) + &"}".repeat(70);
    let deepest = format!(
        "[{}a]\na = {}{}",
        "a.".repeat(30),
        "[".repeat(31),
        "]".repeat(31)
    );
    let mut wide = "a0: &a0 [x, x]\n".to_owned();
    let mut deep = wide.clone();
    for level in 1..5000 {
        let last = level - 1;
        wide += &format!("a{level}: &a{level} [*a{last}, *a{last}]\n");
        deep += &format!("a{level}: &a{level} [*a{last}]\n");
    }
    read_in_every_format(vec![dotted, deepest, wide, deep, "a: &a [*a]".to_owned()]);
}

#[test]
fn random_syntax() {
    let pieces: Vec<&str> = "[a]\n~[a \"~\"]~[~]~{~}~\"~'~\\~\n~\r~\n  ~ ~\t~: ~:~ = ~,~.~#~;~- ~? ~>-~|~&a ~*a~!t ~---\n~%~é~\u{a0}~\u{feff}~a~token~https://~u:p@~/~${~@"
        .split('~')
        .collect();
    let mut state = 1_usize;
    let mut pick = || {
        state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        pieces[(state >> 16) % pieces.len()]
    };
    let texts = (0..10_000).map(|round| (0..=round % 14).map(|_| pick()).collect());
    read_in_every_format(texts.collect());
}
