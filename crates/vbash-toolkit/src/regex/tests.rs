//! The syntaxes on examples, and the two engines against each other and against regex-automata.

use super::*;

fn regex(syntax: Syntax, pattern: &str) -> Regex {
    Regex::new(pattern.as_bytes(), Options::new(syntax, true)).unwrap()
}

/// The match and its groups, joined by commas.
fn groups(syntax: Syntax, pattern: &str, text: &str) -> Option<String> {
    let regex = regex(syntax, pattern);
    let captures = regex.captures_at(text.as_bytes(), 0).unwrap()?;
    let shown: Vec<&str> = (0..=regex.group_count())
        .map(|group| captures.get(group).map_or("-", |at| &text[at]))
        .collect();
    Some(shown.join(","))
}

#[test]
fn examples_give_their_groups() {
    for (syntax, pattern, text, expected) in [
        (Syntax::Extended, "a|ab|abc", "xabcd", "abc"),
        (
            Syntax::Extended,
            "(a|ab)(c|bcd)(x)?",
            "abcd",
            "abcd,a,bcd,-",
        ),
        (Syntax::Extended, "(a*)*b", "aab", "aab,aa"),
        (Syntax::Extended, "(.*)(.)$", "née", "née,né,e"),
        (Syntax::Extended, "[[:upper:]]\\w+", "un Été", "Été"),
        (Syntax::Basic, "\\(a*\\)b\\1", "aaaba", "aba,a"),
        (Syntax::Basic, "*a+\\{2\\}", "*a++", "*a++"),
        (Syntax::Awk, "[\\]\\t]+\\y", "a]\tb", "]\t"),
        (Syntax::Emacs, "\\(a\\|b\\)+", "ab", "ab,b"),
        (Syntax::Perl, "a|ab", "ab", "a"),
        (Syntax::Perl, "(?<=\\$)\\d+?(?!\\d)", "1 $23", "23"),
        (Syntax::Perl, "(?i)key=\\K\\S+", "KEY=v w", "v"),
        (
            Syntax::Perl,
            "\\((?:[^()]++|(?R))*\\)",
            "((a(b))c",
            "(a(b))",
        ),
        (Syntax::Perl, "\"[^\"]*\"(*SKIP)(*F)|\\w+", "\"a\" b", "b"),
        (Syntax::Perl, "(<)?a(?(1)>|!)", "<a! ", "a!,-"),
        (Syntax::Oniguruma, "(?<x>\\p{L})\\k<x>$", "aéé\n", "éé,é"),
        (Syntax::Rust, "[a-z&&[^b]]+", "bacb", "ac"),
    ] {
        assert_eq!(
            groups(syntax, pattern, text).as_deref(),
            Some(expected),
            "{pattern}"
        );
    }
}

#[test]
fn nested_repetition_takes_polynomial_time() {
    let text = "a".repeat(5000) + "b";
    for pattern in ["^(a+)+$", "(a|aa)*(a*)*[cd]", "(.*)(.*)(.*)(.*)[cd]"] {
        assert_eq!(groups(Syntax::Extended, pattern, &text), None);
    }
}

#[test]
fn oversized_patterns_are_refused() {
    for pattern in [
        "(".repeat(1000),
        format!("a{}", "+".repeat(1000)),
        "a{32768}".into(),
    ] {
        let error = Regex::new(pattern.as_bytes(), Options::new(Syntax::Extended, true))
            .err()
            .unwrap();
        assert_eq!(error.to_string(), "Regular expression too big");
    }
}

fn random_pattern(random: &mut fastrand::Rng, depth: u32) -> String {
    let mut inner = || random_pattern(&mut random.fork(), depth - 1);
    if depth == 0 {
        return random
            .choice([
                "a", "b", "ab", "é", ".", "[ab]", "[^a]", "\\w", " ", "a*", ".*", "[bé]+",
            ])
            .unwrap()
            .into();
    }
    let left = inner();
    let right = inner();
    match random.u32(..8) {
        0 => format!("({left}|{right})"),
        1 => format!(
            "({left}b){}",
            random.choice(["*", "+", "?", "{2}", "{1,2}"]).unwrap()
        ),
        2 => format!("{left}{}", random.choice(["$", "\\b", "\\b."]).unwrap()),
        3 => format!("(^{left}|{right})"),
        _ => left + &right,
    }
}

#[test]
fn engines_agree_with_regex_automata() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let pattern = random_pattern(&mut random, 3);
        let reference = regex_automata::meta::Regex::new(&pattern).unwrap();
        let first = regex(Syntax::Rust, &pattern);
        let longest = regex(Syntax::Extended, &pattern);
        let dfa = Dfa::build(&longest.tree, &longest.options)
            .unwrap()
            .unwrap();
        for _ in 0..20 {
            let len = random.choice([2, 6, 12, 200]).unwrap();
            let text: String = (0..len)
                .map(|_| random.choice(['a', 'a', 'b', 'b', ' ', 'é']).unwrap())
                .collect();
            let expected = reference.find(&text).map(|found| found.range());
            assert_eq!(
                first.find_at(text.as_bytes(), 0).unwrap(),
                expected,
                "{pattern} on {text}"
            );
            let found = longest.find_at(text.as_bytes(), 0).unwrap();
            assert_eq!(
                found.as_ref().map(|at| at.start),
                expected.as_ref().map(|at| at.start),
                "{pattern} on {text}"
            );
            assert!(
                found.map(|at| at.end) >= expected.as_ref().map(|at| at.end),
                "{pattern} on {text}"
            );
            let wrong = if expected.is_some() {
                Verdict::NoMatch
            } else {
                Verdict::Match
            };
            assert!(
                dfa.search(text.as_bytes(), 0).unwrap() != wrong,
                "{pattern} on {text}"
            );
        }
    }
}

#[test]
fn searching_a_whole_buffer_finds_the_lines_that_match_alone() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut sampled_prefilters = 0;
    for _ in 0..100 {
        let pattern = format!(
            "aa{}{}",
            random_pattern(&mut random, 2),
            random.choice(["", " *é", "(é|bb)"]).unwrap()
        );
        let reference = regex_automata::meta::Regex::new(&pattern).unwrap();
        let ours = regex(Syntax::Extended, &pattern);
        let text: String = (0..sample::MIN_SAMPLE)
            .map(|_| {
                random
                    .choice("aaaaab é\n".chars().collect::<Vec<_>>())
                    .unwrap()
            })
            .collect();
        let mut found = Vec::new();
        let mut start = 0;
        while let Some(line) = ours.find_line(text.as_bytes(), start, b'\n').unwrap() {
            start = line.end + 1;
            found.push(&text[line]);
        }
        assert_eq!(
            found,
            text.lines()
                .filter(|line| reference.is_match(line))
                .collect::<Vec<_>>(),
            "{pattern}"
        );
        sampled_prefilters += usize::from(ours.rare_literals.get().is_some_and(Option::is_some));
    }
    assert!(sampled_prefilters > 10, "{sampled_prefilters}");
}
