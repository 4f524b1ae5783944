//! What the finder's program and its parent say to each other. Each message follows its length,
//! as four bytes with the lowest first. The program's only way to refuse is to say why and end.

use glam::DVec2;
use image::RgbImage;

use crate::{
    look::{Look, split_numbers},
    regions::{Kind, Region, Stature},
};

/// Room for a picture of 8K.
pub const MAX_MESSAGE_BYTES: usize = 128 << 20;

const LOOK: u8 = b'L';
const MEAN: u8 = b'M';

#[derive(Debug, PartialEq)]
pub enum Request {
    /// Answered with regions.
    Look(RgbImage),
    /// Answered with a meaning.
    Mean(String),
}

impl Request {
    pub fn look(picture: &RgbImage) -> Vec<u8> {
        let (width, height) = (picture.width().to_le_bytes(), picture.height().to_le_bytes());
        [&[LOOK][..], &width, &height, picture.as_raw()].concat()
    }

    pub fn mean(words: &str) -> Vec<u8> {
        [&[MEAN], words.as_bytes()].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        match bytes.split_first()? {
            (&LOOK, rest) => {
                let (width, rest) = split_count(rest)?;
                let (height, pixels) = split_count(rest)?;
                let picture = RgbImage::from_raw(width, height, pixels.into())?;
                (width > 0 && height > 0).then_some(Self::Look(picture))
            }
            (&MEAN, words) => String::from_utf8(words.into()).ok().map(Self::Mean),
            _ => None,
        }
    }
}

/// The message, after its length.
pub fn framed(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u32).to_le_bytes(), message].concat()
}

/// The messages that were each `framed` and then joined.
pub fn unframed(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut messages = Vec::new();
    while !bytes.is_empty() {
        let (length, rest) = split_count(bytes)?;
        let (message, rest) = rest.split_at_checked(length as usize)?;
        messages.push(message);
        bytes = rest;
    }
    Some(messages)
}

pub fn regions_to_bytes(regions: &[Region]) -> Vec<u8> {
    let to_bytes = |Region { center, size, look, kind, .. }: &Region| {
        let [x, y, width, height] = [center.x, center.y, size.x, size.y].map(|share| share as f32);
        let (metres, spread) = kind.stature.map_or((0.0, 0.0), |it| (it.metres, it.spread));
        let numbers = [x, y, width, height, metres, spread, kind.has_legs.into()];
        framed(&[numbers.map(f32::to_le_bytes).as_flattened(), &look.to_bytes()].concat())
    };
    regions.iter().flat_map(to_bytes).collect()
}

pub fn regions_from_bytes(bytes: &[u8]) -> Option<Vec<Region>> {
    let from_bytes = |bytes| {
        let ([x, y, width, height, metres, spread, legs], look) = split_numbers(bytes)?;
        let (center, size) =
            (DVec2::new(x.into(), y.into()), DVec2::new(width.into(), height.into()));
        let stature = (metres > 0.0).then_some(Stature { metres, spread });
        let kind = Kind { stature, has_legs: legs > 0.0 };
        Some(Region { kind, ..Region::new(center, size, Look::from_bytes(look)?) })
    };
    unframed(bytes)?.into_iter().map(from_bytes).collect()
}

fn split_count(bytes: &[u8]) -> Option<(u32, &[u8])> {
    bytes.split_first_chunk().map(|(count, rest)| (u32::from_le_bytes(*count), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_arrive_as_they_were_sent_or_not_at_all() {
        let picture = RgbImage::from_fn(3, 2, |x, y| [x as u8, y as u8, 7].into());
        let sent = Request::look(&picture);
        assert_eq!(Request::from_bytes(&sent), Some(Request::Look(picture)));
        assert!((0..sent.len()).all(|length| Request::from_bytes(&sent[..length]).is_none()));
        assert_eq!(Request::from_bytes(&Request::mean("Tür")), Some(Request::Mean("Tür".into())));
    }

    #[test]
    fn regions_arrive_as_they_were_sent_or_not_at_all() {
        let look = Look::new(&[0.6, 0.8], -0.5, 12.0, &[0.4]);
        let plain = Region::new(DVec2::new(0.25, 0.5), DVec2::new(0.125, 1.0), look);
        let kind = Kind { stature: Some(Stature { metres: 0.1, spread: 0.2 }), has_legs: true };
        let regions = vec![Region { kind, ..plain.clone() }, plain];
        let sent = regions_to_bytes(&regions);
        assert_eq!(regions_from_bytes(&sent), Some(regions));
        assert_eq!(regions_from_bytes(&sent[..sent.len() - 1]), None);
    }
}
