//! Cuts what is said of one person out of a note, and leaves the rest of it.

use std::ops::Range;

use super::{Name, Text, is_number, is_verb, lexicon::*};

/// A run of words, and how it is joined to the one before.
struct Clause {
    place: Range<usize>,
    joint: Joint,
}

#[derive(Clone, Copy, PartialEq)]
enum Joint {
    Sentence,
    Colon,
    Comma,
    And,
}

/// How far the words after the name go on to speak of the person.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    /// "Married to Will, who…"
    Pronouns,
    /// "Her brother Will, …"
    Sentence,
    /// "Will is diabetic. Takes insulin."
    Verbs,
    /// "Will: …"
    Line,
}

#[derive(Clone, Copy)]
struct Subject {
    reach: Reach,
    /// The words that are known to stand for someone else.
    anothers: Option<Class>,
}

impl Name {
    /// `is_on_another` for the note on another person, whom its verbs speak of unless they say otherwise.
    pub(crate) fn cut_from(&self, text: &str, is_on_another: bool) -> String {
        if !self.is_in(text) {
            return text.into();
        }
        let mut subject = None;
        let cut = |line| {
            subject = subject.map(|subject| Subject { reach: Reach::Pronouns, ..subject });
            self.cut_from_line(&self.without_asides(line), is_on_another, &mut subject)
        };
        text.lines().filter_map(cut).collect::<Vec<_>>().join("\n")
    }

    /// "Anna (Will's sister) likes tea"
    fn without_asides(&self, line: &str) -> String {
        let mut parts = line.split(" (");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |kept, part| match part.split_once(')') {
            Some((aside, rest))
                if self.is_in(aside) && Text::new(aside).words.len() > self.words.len() =>
            {
                kept + rest
            }
            _ => kept + " (" + part,
        })
    }

    /// `None` if nothing of it is left.
    fn cut_from_line(
        &self,
        line: &str,
        mut is_on_another: bool,
        subject: &mut Option<Subject>,
    ) -> Option<String> {
        let text = Text::new(line);
        let (places, clauses) = (self.places_in(&text), clauses(&text));
        let mut kept = Vec::new();
        for (index, clause) in clauses.iter().enumerate() {
            let next = clauses.get(index + 1).map(|next| next.joint);
            if let Some(name) = places.iter().find(|name| clause.place.contains(&name.start)) {
                kept.pop_if(|last| {
                    *last + 1 == index && leads_in(&text, &clauses[*last], clause, name)
                });
                let reach = reach(&text, clause, name, next, is_on_another);
                let earlier = subject.map(|it| it.reach).filter(|reach| *reach >= Reach::Verbs);
                *subject = Some(Subject {
                    reach: earlier.unwrap_or(reach),
                    anothers: anothers(&text, name),
                });
            } else if !subject.is_some_and(|subject| self.goes_on(&text, clause, subject)) {
                is_on_another |=
                    next == Some(Joint::Colon) || self.is_another_at(&text, clause.place.start);
                *subject = None;
                kept.push(index);
            }
        }
        if kept.len() == clauses.len() {
            Some(line.into())
        } else {
            rejoined(&text, &clauses, &kept)
        }
    }

    fn goes_on(&self, text: &Text, clause: &Clause, Subject { reach, anothers }: Subject) -> bool {
        let start = clause.place.start + usize::from(JOINING.has(text.word(clause.place.start)));
        let (first, is_new_sentence) = (text.word(start), clause.joint == Joint::Sentence);
        if PRONOUNS.has(first) {
            return !anothers.is_some_and(|words| words.has(first));
        }
        if RELATIVES.has(first) && !is_new_sentence {
            return true;
        }
        let has_own_subject = text.is_capitalised(start) || first == "the";
        match reach {
            _ if self.is_another_at(text, start) => false,
            Reach::Pronouns => {
                clause.joint == Joint::Comma
                    && (["a", "an", "aged"].contains(&first) || is_number(first))
            }
            Reach::Sentence => !is_new_sentence && !has_own_subject,
            Reach::Verbs => {
                // "Takes insulin", but "bins go out"
                let second = text.word(start + 1);
                let has_object = DETERMINERS.has(second) || PREPOSITIONS.has(second);
                let is_verb = is_verb(first)
                    && (PREDICATES.has(first) || has_object || first.ends_with("ed"));
                let is_plural = first.ends_with('s') && !second.is_empty();
                (is_verb && !PLURAL_VERBS.has(second))
                    || !(has_own_subject || (is_plural && is_new_sentence))
            }
            Reach::Line => true,
        }
    }
}

fn clauses(text: &Text) -> Vec<Clause> {
    let (mut clauses, mut depth) = (Vec::<Clause>::new(), 0);
    for index in 0..text.words.len() {
        let gap = text.gap(index);
        depth += gap.matches('(').count().cast_signed() - gap.matches(')').count().cast_signed();
        let has = |spaced: &[&str], wide: &[char]| {
            spaced.iter().any(|mark| gap.contains(mark)) || gap.contains(wide)
        };
        let joint = match clauses.last() {
            None => Some(Joint::Sentence),
            Some(_) if depth > 0 || (gap == ". " && ABBREVIATIONS.has(text.word(index - 1))) => {
                None
            }
            Some(_) if has(&[". ", "! ", "? ", "; "], &['。', '；']) => Some(Joint::Sentence),
            Some(_) if has(&[": ", " - ", " – "], &['—', '：']) => Some(Joint::Colon),
            Some(_) if has(&[", "], &['，', '、']) => Some(Joint::Comma),
            Some(last)
                if last.place.len() > 1 && ["and", "but", "und"].contains(&text.word(index)) =>
            {
                Some(Joint::And)
            }
            Some(_) => None,
        };
        match (joint, clauses.last_mut()) {
            (None, Some(last)) => last.place.end = index + 1,
            _ => clauses.extend(joint.map(|joint| Clause { place: index..index + 1, joint })),
        }
    }
    clauses
}

/// "Her brother, Will, …" and "On Mondays, Will …"
fn leads_in(text: &Text, before: &Clause, clause: &Clause, name: &Range<usize>) -> bool {
    let first = text.word(before.place.start);
    let is_relation = |word: &String| FEMALE.has(word) || MALE.has(word);
    let ends_in_relation = text.words[before.place.clone()].last().is_some_and(is_relation);
    clause.joint == Joint::Comma
        && ((clause.place == *name && (DETERMINERS.has(first) || ends_in_relation))
            || (before.joint == Joint::Sentence && PREPOSITIONS.has(first)))
}

fn reach(
    text: &Text,
    clause: &Clause,
    name: &Range<usize>,
    next: Option<Joint>,
    is_on_another: bool,
) -> Reach {
    let words_after = clause.place.end.saturating_sub(name.end);
    let is_object = PREPOSITIONS.has(text.before(name))
        || ["knows", "likes", "loves"].contains(&text.before(name))
        || (text.is_possessive(name) && words_after <= 2 && next != Some(Joint::Colon));
    // In "likes tea, her brother Will is ill, works here", commas part one fact from the next.
    let is_in_a_list =
        clause.joint != Joint::Sentence && words_after > 0 && next == Some(Joint::Comma);
    if is_object || (is_on_another && is_in_a_list) {
        Reach::Pronouns
    } else if is_on_another || name.start > clause.place.start || clause.joint != Joint::Sentence {
        Reach::Sentence
    } else if next == Some(Joint::Colon) {
        Reach::Line
    } else {
        Reach::Verbs
    }
}

/// After "her brother Will" or "Will's sister", "she" is someone else.
fn anothers(text: &Text, name: &Range<usize>) -> Option<Class> {
    let relative = if text.is_possessive(name) { text.word(name.end + 1) } else { "" };
    [FEMALE, MALE].into_iter().filter(|words| !words.has(text.before(name))).find(|words| {
        words.has(relative) || text.words[..name.start].iter().any(|word| words.has(word))
    })
}

/// The line with only the `kept` clauses, and the punctuation that suits them.
fn rejoined(text: &Text, clauses: &[Clause], kept: &[usize]) -> Option<String> {
    // The brackets and quotes that close a clause's last word go with it.
    let split = |index: usize| {
        let gap = text.gap(index);
        gap.split_at(gap.len() - gap.trim_start_matches([')', '"', '\'', '”', '%']).len())
    };
    let (mut line, mut first_cut) = (String::new(), 0);
    for &index in kept {
        let (Clause { place, joint }, cut) = (&clauses[index], &clauses[first_cut]);
        let takes_its_place = first_cut == 0
            || (*joint != Joint::Sentence && matches!(cut.joint, Joint::Sentence | Joint::Colon));
        let lead = if takes_its_place { &cut.place } else { place };
        line += if first_cut == 0 { text.gap(0) } else { split(lead.start).1 };
        let skipped = takes_its_place
            && first_cut < index
            && place.len() > 1
            && JOINING.has(text.word(place.start));
        line += &text.whole[text.bytes(&(place.start + usize::from(skipped)..place.end))];
        line += split(place.end).0;
        first_cut = index + 1;
    }
    (!line.is_empty()).then(|| line + split(text.words.len()).1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cut(text: &str, is_on_another: bool) -> String {
        Name::new("Will", &["Anna".into(), "Will".into()]).cut_from(text, is_on_another)
    }

    #[test]
    fn the_note_on_another_person_keeps_what_is_theirs() {
        for (note, left) in [
            ("Likes tea; her brother Will has diabetes; works in HR", "Likes tea; works in HR"),
            ("likes tea, her husband Will has epilepsy, works in HR", "likes tea, works in HR"),
            ("Sister of Will, who has diabetes. Allergic to nuts.", "Allergic to nuts."),
            ("Will's sister, allergic to nuts", "allergic to nuts"),
            ("Her brother, Will, has diabetes. She likes tea.", "She likes tea."),
            ("Likes tea. Married to Will. He has diabetes.", "Likes tea."),
            ("Likes tea and is married to Will, a diabetic", "Likes tea"),
            ("Her friend Will is ill and takes insulin; she will visit", "she will visit"),
            ("Works in HR (with Will, who is deaf) and likes tea", "Works in HR and likes tea"),
            ("Her brother (Will) has diabetes; likes tea (green)", "likes tea (green)"),
            ("Sees Dr. Will for her back; likes tea", "likes tea"),
            ("Mother of Will, 7, who has asthma. Likes tea.", "Likes tea."),
            ("likes chess, came with will (will has gout)", "likes chess"),
            ("Will's wife", ""),
        ] {
            assert_eq!(cut(note, true), left);
        }
    }

    #[test]
    fn a_note_or_the_soul_loses_what_is_said_of_them() {
        for (text, left) in [
            (
                "- Will: diabetic; vegan. Room 4.\n- The lab will open at 8.",
                "- The lab will open at 8.",
            ),
            ("- Will is diabetic.\n- He takes insulin.\n- Bins go out.", "- Bins go out."),
            ("Will is diabetic. Takes insulin. The key is red.", "The key is red."),
            ("- Anna likes tea, and Will likes coffee.", "- Anna likes tea."),
            ("- Will likes coffee and Anna likes tea", "- Anna likes tea"),
            ("- Anna: sister of Will, likes tea", "- Anna: likes tea"),
            ("- Will is diabetic; plays chess; bins go out", "- bins go out"),
            ("Will visited. Keys hang by the door.", "Keys hang by the door."),
            ("Staff: Anna, Will, Tom", "Staff: Anna, Tom"),
            ("On Mondays, Will has dialysis. The door sticks.", "The door sticks."),
        ] {
            assert_eq!(cut(text, false), left);
        }
    }

    proptest! {
        #![proptest_config(testing::seeded(2000))]

        #[test]
        fn no_text_keeps_the_name(text in "( Zoë |and|her|who|é|猫|[ ,.;:()'—\n-]){0,30}", is_on_another: bool) {
            let name = Name::new("zoe", &[]);
            prop_assert!(!name.is_in(&name.cut_from(&text, is_on_another)));
        }
    }
}
