//! Text as the search indexes hold it, and queries on them.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::{Connection, functions::FunctionFlags};
use unicode_normalization::UnicodeNormalization;

const MAX_QUERY_TERMS: usize = 24;
const EXCERPT_CHARS: usize = 240;
const FILLERS: &[&str] = &[
    "and", "are", "for", "has", "have", "not", "say", "should", "that", "the", "this", "was",
    "when", "with", "you", "your",
];

/// The indexes' triggers call it.
pub fn register(db: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    Ok(db.create_scalar_function("terms", 1, flags, |call| Ok(terms(call.get_raw(0).as_str()?)))?)
}

/// In lower case with no accents, and with spaces round each sign of the scripts that write none.
fn terms(text: &str) -> String {
    let mut terms = String::with_capacity(text.len());
    for letter in folded(text).chars() {
        if is_unspaced(letter) { terms.extend([' ', letter, ' ']) } else { terms.push(letter) }
    }
    terms
}

pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let bare: String = text
        .to_lowercase()
        .nfkd()
        .filter(|letter| !('\u{300}'..='\u{36f}').contains(letter))
        .nfc()
        .collect();
    // These have no accent to take off, but are typed as if they had.
    [("ß", "ss"), ("æ", "ae"), ("œ", "oe"), ("ø", "o"), ("ł", "l"), ("đ", "d"), ("ı", "i")]
        .into_iter()
        .fold(
            bare,
            |text, (letter, typed)| {
                if text.contains(letter) { text.replace(letter, typed) } else { text }
            },
        )
}

/// Kana, Han and Hangul.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3134f}')
}

/// Each word, and each pair of neighbouring signs where words are not spaced.
fn pieces(words: &str) -> Vec<String> {
    let letters: Vec<_> = folded(words).chars().collect();
    let runs = letters.chunk_by(|a, b| {
        a.is_alphanumeric() && b.is_alphanumeric() && is_unspaced(*a) == is_unspaced(*b)
    });
    let split = |run: &[char]| match is_unspaced(run[0]) && run.len() > 1 {
        true => run.windows(2).map(String::from_iter).collect(),
        false => vec![String::from_iter(run)],
    };
    runs.filter(|run| run[0].is_alphanumeric()).flat_map(split).collect()
}

/// Quoted, so that they cannot be read as the index's own query language.
pub fn phrases(words: &str) -> Vec<String> {
    pieces(words)
        .iter()
        .take(MAX_QUERY_TERMS)
        .map(|piece| format!("\"{}\"", terms(piece)))
        .collect()
}

/// The part of a long `text` where the first of `words` is.
pub fn excerpt(text: &str, words: &str) -> String {
    let (whole, length) = (folded(text), text.chars().count());
    // Their beginnings, since the text may have them with another ending.
    let stems = pieces(words)
        .into_iter()
        .take(MAX_QUERY_TERMS)
        .map(|piece| String::from_iter(piece.chars().take(4)));
    let found = stems
        .filter_map(|stem| whole.find(&stem))
        .min()
        .map_or(0, |at| whole[..at].chars().count());
    let from = found.saturating_sub(EXCERPT_CHARS / 3).min(length.saturating_sub(EXCERPT_CHARS));
    let dots = |is_cut| if is_cut { "…" } else { "" };
    let part = String::from_iter(text.chars().skip(from).take(EXCERPT_CHARS));
    format!("{}{part}{}", dots(from > 0), dots(from + EXCERPT_CHARS < length))
}

/// Whether `text` has one of `words`, with any ending, that is more than a filler.
pub fn bears_on(text: &str, words: &str) -> bool {
    let stems = |text| {
        let pieces = pieces(text).into_iter();
        let telling = pieces.filter(|piece| piece.len() > 2 && !FILLERS.contains(&piece.as_str()));
        telling.map(|piece| piece.trim_end_matches('s').chars().take(5).collect::<String>())
    };
    let asked: HashSet<_> = stems(words).collect();
    stems(text).any(|stem| asked.contains(&stem))
}

/// Whether `name` stands in `text` as whole words, whatever the case and accents.
pub fn mentions(text: &str, name: &str) -> bool {
    let spaced = |text| {
        format!(
            " {} ",
            terms(text)
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" ")
        )
    };
    spaced(text).contains(&spaced(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_note_bears_on_a_request_by_its_last_word() {
        let note = format!("{} the kettle.", "La ".repeat(MAX_QUERY_TERMS));
        assert!(bears_on(&note, "Where are the kettles?") && !bears_on(&note, "Where is the cat?"));
    }

    #[test]
    fn fillers_make_no_note_bear_on_a_request() {
        let note = "When you say dance, I should turn.";
        assert!(bears_on(note, "dance") && !bears_on(note, "When I say back, you should reverse."));
    }
}
