use super::*;

const OPTIONS: Options = Options {
    utf8: true,
    extglob: true,
    ignore_case: false,
    literal_leading_dot: false,
};

fn matches(pattern: &str, text: &str, options: Options) -> bool {
    Pattern::new(pattern.as_bytes(), options)
        .unwrap()
        .matches(text.as_bytes())
        .unwrap()
}

#[test]
fn each_form_matches_what_it_should() {
    for (pattern, yes, no) in [
        ("a*b?", "a/bé", "ab"),
        ("[!a-c][]x][[:upper:]-]", "d]É", "bx-"),
        (r"\*[\]]\", r"*]\", r"a]\"),
        ("[a", "[a", "a"),
        ("+(ab|c)d", "abcabd", "d"),
        ("*(a)?(b)@(c|)", "aac", "bb"),
        ("!(*.o|x)", "a.c", "a.o"),
        ("@(a", "@(a", "a"),
    ] {
        assert!(
            matches(pattern, yes, OPTIONS) && !matches(pattern, no, OPTIONS),
            "{pattern}"
        );
    }
    assert!(
        matches(
            "é[a-c]",
            "ÉB",
            Options {
                ignore_case: true,
                ..OPTIONS
            }
        ) && !matches("é[a-c]", "ÉB", OPTIONS)
    );
    assert!(matches(
        "??",
        "é",
        Options {
            utf8: false,
            ..OPTIONS
        }
    ));
    let names = Options {
        literal_leading_dot: true,
        ..OPTIONS
    };
    assert!(
        !matches("*", ".a", names) && matches(".*", ".a", names) && matches("*", ".a", OPTIONS)
    );
}

/// Wrapping a pattern in `@(...)` changes its engine and not its meaning.
#[test]
fn both_engines_agree() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut pick = |pieces: &[&str]| {
        (0..random.usize(..6))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect::<String>()
    };
    for _ in 0..3000 {
        let (pattern, text) = (
            pick(&["a", "b", "é", "*", "*", "?", "[!a]"]),
            pick(&["a", "b", "é"]).into_bytes(),
        );
        let [plain, grouped] = [pattern.clone(), format!("@({pattern})")].map(|pattern| {
            let pattern = Pattern::new(pattern.as_bytes(), OPTIONS).unwrap();
            let ends = [true, false].map(|longest| {
                (
                    pattern.prefix(&text, longest),
                    pattern.suffix(&text, longest),
                )
            });
            (pattern.matches(&text), ends, pattern.find(&text, 0))
        });
        assert_eq!(plain, grouped, "{pattern} on {text:?}");
    }
}
