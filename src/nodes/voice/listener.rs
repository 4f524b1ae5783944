//! Which sound is listened to, and which words are meant for the robot.

use std::time::Instant;

use language::{is_same, keywords, mentions};
use protocol::brain::BrainState;

use super::{audio::Sound, echo::Piece, pieces::Pieces, utterances::Utterances};
use crate::settings::ListenSettings;

/// Whisper learnt from videos' subtitles, and writes their endings for noise: whole ones, and parts of credits.
const CAPTIONS: [&str; 11] = [
    "thank you for watching",
    "thanks for watching",
    "thank you so much for watching",
    "gracias por ver el video",
    "ご視聴ありがとうございました",
    "谢谢观看",
    "시청해주셔서 감사합니다",
    "you",
    "you you",
    "please subscribe",
    "продолжение следует",
];
const CREDITS: [&str; 6] = [
    "like and subscribe",
    "subscribe to my channel",
    "subtitles by",
    "amara.org",
    "untertitel im auftrag",
    "untertitelung des zdf",
];

#[derive(Default)]
pub struct Listener {
    utterances: Utterances,
    /// Of the sound that has the robot's voice in it, and until a word that began in that has ended.
    pieces: Option<Pieces>,
    is_robot_speaking: bool,
    last_spoke: Option<Instant>,
    requests: Option<u64>,
    /// A person's request is running.
    is_answering: bool,
    last_answered: Option<Instant>,
    is_overlapping: bool,
    /// Whether what is being said began soon after the robot's last answer.
    follows_answer: bool,
}

pub struct Utterance {
    pub sound: Sound,
    pub ended: Instant,
    follows_answer: bool,
}

#[derive(Default)]
pub struct Heard {
    pub utterances: Vec<Utterance>,
    /// Only a stop word counts in these.
    pub pieces: Vec<Piece>,
    /// Someone has begun to speak over the robot.
    pub interrupts: bool,
}

impl Listener {
    pub fn note_robot(&mut self, is_speaking: bool, now: Instant) {
        if std::mem::replace(&mut self.is_robot_speaking, is_speaking) || is_speaking {
            self.last_spoke = Some(now);
        }
    }

    pub fn note_brain(&mut self, brain: &BrainState, now: Instant) {
        self.is_answering |=
            self.requests.replace(brain.requests).is_some_and(|before| brain.requests > before);
        if self.is_answering {
            (self.is_answering, self.last_answered) = (brain.busy, Some(now));
        }
    }

    /// While the microphone would hear the robot itself.
    pub fn is_deaf(&self, now: Instant, settings: &ListenSettings) -> bool {
        let is_echoing =
            self.is_robot_speaking || self.last_spoke.is_some_and(|at| now < at + settings.echo);
        is_echoing && !settings.cancels_echo
    }

    pub fn is_someone_speaking(&self) -> bool {
        self.utterances.is_someone_speaking()
    }

    /// `None` when the sound has stopped coming.
    pub fn hear(
        &mut self,
        sound: Option<&Sound>,
        now: Instant,
        settings: &ListenSettings,
    ) -> Heard {
        if !self.is_someone_speaking() {
            self.follows_answer =
                self.last_answered.is_some_and(|at| now < at + settings.follow_up);
        }
        let sounds = match sound.filter(|_| !self.is_deaf(now, settings)) {
            Some(sound) => self.utterances.push(sound, settings),
            None => self.utterances.finish().into_iter().collect(),
        };
        let (follows_answer, was_overlapping) = (self.follows_answer, self.is_overlapping);
        self.is_overlapping = self.is_robot_speaking && self.is_someone_speaking();
        let utterance = |sound| Utterance { sound, ended: now, follows_answer };
        Heard {
            utterances: sounds.into_iter().map(utterance).collect(),
            pieces: self.cut_pieces(sound, now, settings),
            interrupts: self.is_overlapping && !was_overlapping,
        }
    }

    fn cut_pieces(
        &mut self,
        sound: Option<&Sound>,
        now: Instant,
        settings: &ListenSettings,
    ) -> Vec<Piece> {
        let (is_deaf, cutter) = (self.is_deaf(now, settings), self.pieces.take());
        let Some(sound) = sound else {
            return cutter.and_then(|cutter| cutter.finish(now)).into_iter().collect();
        };
        let Some(mut cutter) = cutter.or_else(|| is_deaf.then(|| Pieces::new(sound.rate))) else {
            return Vec::new();
        };
        let pieces = cutter.push(sound, now, settings);
        if is_deaf || (cutter.is_someone_speaking() && pieces.is_empty()) {
            self.pieces = Some(cutter);
        }
        pieces
    }
}

impl Utterance {
    pub fn is_for_the_robot(&self, text: &str, name: &str, settings: &ListenSettings) -> bool {
        !settings.needs_name || self.follows_answer || keywords::calls(text, name)
    }
}

/// A transcript less what Whisper writes for sounds, such as "[BLANK_AUDIO]"; `None` if no word is left.
pub fn words_in(transcript: &str) -> Option<String> {
    let text = transcript.replace('\0', "").trim().to_owned();
    let is_a_sound = [('[', ']'), ('(', ')'), ('*', '*')]
        .iter()
        .any(|(open, close)| text.starts_with(*open) && text.ends_with(*close));
    let is_a_caption = CAPTIONS.iter().any(|caption| is_same(&text, caption))
        || CREDITS.iter().any(|credit| mentions(&text, credit));
    (!is_a_sound && !is_a_caption && text.contains(char::is_alphanumeric)).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sounds_and_punctuation_are_no_words() {
        for transcript in ["", " ...", "[BLANK_AUDIO]", " (door closes)", "♪♪"] {
            assert_eq!(words_in(transcript), None);
        }
        assert_eq!(words_in(" Wave (twice) now.").unwrap(), "Wave (twice) now.");
    }

    #[test]
    fn the_end_of_a_video_is_noise_unless_it_is_part_of_a_request() {
        for noise in [" you", "Thank you for watching!", "Subtitles by the Amara.org community"] {
            assert_eq!(words_in(noise), None);
        }
        for words in ["Thank you.", "Thanks for watching the oven.", "Who are you?"] {
            assert_eq!(words_in(words).unwrap(), words);
        }
    }
}
