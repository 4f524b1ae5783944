//! Cuts a stream of sound into the stretches where someone speaks.

use std::{collections::VecDeque, time::Duration};

use super::audio::Sound;
use crate::config::voice::ListenSettings;

/// The detector takes 256 samples at 16 kHz.
const FRAME: Duration = Duration::from_millis(16);
const FRAME_SAMPLES: usize = 256;
/// Speech begins when this many of the last `LEAD_IN` frames are voiced; "stop" is enough.
const ONSET: usize = 9;
const LEAD_IN: usize = 30;
const LONGEST: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct Utterances {
    detector: Box<earshot::Detector>,
    rate: u32,
    unframed: Vec<i16>,
    /// Each with whether it is voiced.
    frames: VecDeque<(Vec<i16>, bool)>,
    is_speaking: bool,
}

impl Utterances {
    pub fn is_someone_speaking(&self) -> bool {
        self.is_speaking
    }

    /// The utterances that `sound` ends.
    pub fn push(&mut self, sound: &Sound, settings: &ListenSettings) -> Vec<Sound> {
        if sound.rate != self.rate {
            *self = Self { rate: sound.rate, ..Self::default() };
        }
        self.unframed.extend(&sound.samples);
        let length = (FRAME * self.rate).as_secs() as usize;
        let whole: Vec<_> = self.unframed.drain(..self.unframed.len() / length * length).collect();
        whole.chunks(length).filter_map(|frame| self.push_frame(frame, settings)).collect()
    }

    /// Ends what is being said, because no more of it will be heard.
    pub fn finish(&mut self) -> Option<Sound> {
        let Self { frames, is_speaking, rate, .. } = std::mem::take(self);
        self.rate = rate;
        is_speaking.then(|| Sound {
            samples: frames.into_iter().flat_map(|(frame, _)| frame).collect(),
            rate,
        })
    }

    fn push_frame(&mut self, frame: &[i16], settings: &ListenSettings) -> Option<Sound> {
        // Picking samples is good enough to detect by. The transcriber gets them all.
        let picked: [i16; FRAME_SAMPLES] =
            std::array::from_fn(|at| frame[at * frame.len() / FRAME_SAMPLES]);
        let is_voiced = self.detector.predict_i16(&picked) >= settings.threshold;
        self.frames.push_back((frame.to_vec(), is_voiced));
        if !self.is_speaking {
            self.frames.drain(..self.frames.len().saturating_sub(LEAD_IN));
            self.is_speaking =
                self.frames.iter().filter(|(_, is_voiced)| *is_voiced).count() >= ONSET;
            return None;
        }
        let silent = self.frames.iter().rev().take_while(|(_, is_voiced)| !is_voiced).count();
        let has_ended =
            FRAME * silent as u32 >= settings.pause || FRAME * self.frames.len() as u32 >= LONGEST;
        if has_ended { self.finish() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use serde_json::json;

    use super::*;
    use crate::config::{settings, voice::VoiceSettings};

    const RATE: u32 = 22_050;

    fn spoken(text: &str) -> Vec<i16> {
        let wav = Command::new("espeak-ng").args(["--stdout", text]).output().unwrap().stdout;
        Sound::from_bytes(&wav[44..], RATE).samples
    }

    fn noise(seconds: u32, loudness: i16) -> Vec<i16> {
        let mut chance = fastrand::Rng::with_seed(1);
        (0..RATE * seconds).map(|_| chance.i16(-loudness..=loudness)).collect()
    }

    fn heard(parts: &[Vec<i16>]) -> Vec<Duration> {
        let (mut utterances, voice) = (Utterances::default(), settings::<VoiceSettings>(json!({})));
        let push = |chunk: &[i16]| {
            utterances.push(&Sound { samples: chunk.into(), rate: RATE }, &voice.listen)
        };
        parts.concat().chunks(1000).flat_map(push).map(|sound| sound.duration()).collect()
    }

    #[test]
    fn silence_noise_hum_and_clicks_are_not_speech() {
        let hum: Vec<_> =
            (0..RATE * 5).map(|at| ((f64::from(at) * 0.0171).sin() * 8000.0) as i16).collect();
        let clicks: Vec<_> =
            (0..RATE * 5).map(|at| if at % 9000 < 20 { 30_000 } else { 0 }).collect();
        assert_eq!(
            heard(&[noise(3, 0), noise(9, 300), noise(9, 9000), hum, clicks, noise(2, 0)]),
            [Duration::ZERO; 0]
        );
    }

    #[test]
    fn a_pause_parts_two_utterances_and_one_word_is_enough() {
        let sentence = spoken("Drive forward, and then turn left.");
        let lengths =
            heard(&[noise(1, 50), sentence.clone(), noise(2, 50), spoken("Stop"), noise(2, 50)]);
        assert_eq!(lengths.len(), 2);
        assert!(lengths[0] > Sound { samples: sentence, rate: RATE }.duration());
    }

    #[test]
    fn endless_talk_is_cut_into_pieces() {
        let lengths = heard(&[spoken(&"and so it goes on ".repeat(50)), noise(2, 0)]);
        assert!(lengths.len() > 1 && lengths.iter().all(|length| *length <= LONGEST + FRAME));
    }
}
