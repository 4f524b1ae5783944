//! From a camera's frame to a picture for the model. Only frames that are used get converted.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use image::{DynamicImage, ImageReader, RgbImage, codecs::jpeg::JpegEncoder};

const JPEG_QUALITY: u8 = 80;

pub enum Frame {
    Raw { encoding: String, width: u32, height: u32, step: u32, data: Vec<u8> },
    Compressed(Vec<u8>),
}

impl Frame {
    /// A JPEG whose longest side is at most `max_pixels`.
    pub fn to_jpeg(&self, max_pixels: u32) -> Result<Vec<u8>> {
        let mut image = self.decode()?;
        if image.width().max(image.height()) > max_pixels {
            image = image.thumbnail(max_pixels, max_pixels);
        }
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&image.into_rgb8())?;
        Ok(jpeg)
    }

    fn decode(&self) -> Result<DynamicImage> {
        let (encoding, width, height, step, data) = match self {
            Self::Raw { encoding, width, height, step, data } => {
                (encoding, *width, *height, *step as usize, data)
            }
            Self::Compressed(bytes) => {
                let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
                return reader.decode().context("its compressed frames are not readable JPEG");
            }
        };
        let is_bgr = match encoding.as_str() {
            "rgb8" => false,
            "bgr8" => true,
            other => bail!("its encoding is {other:?}; set the driver to rgb8 or bgr8"),
        };
        let row = width as usize * 3;
        ensure!(
            row > 0 && height > 0 && step >= row && data.len() / step >= height as usize,
            "a frame of {} bytes cannot be {width}x{height} with rows of {step} bytes; check the driver",
            data.len()
        );
        let rows: Vec<_> =
            data.chunks_exact(step).take(height as usize).map(|padded| &padded[..row]).collect();
        let mut image =
            RgbImage::from_raw(width, height, rows.concat()).context("the frame is too large")?;
        if is_bgr {
            image.pixels_mut().for_each(|pixel| pixel.0.reverse());
        }
        Ok(image.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(encoding: &str, width: u32, height: u32, step: u32, data: Vec<u8>) -> Frame {
        Frame::Raw { encoding: encoding.into(), width, height, step, data }
    }

    #[test]
    fn both_channel_orders_and_padded_rows_give_the_same_pixels() {
        let rgb = raw("rgb8", 1, 2, 3, vec![1, 2, 3, 4, 5, 6]);
        let padded_bgr = raw("bgr8", 1, 2, 4, vec![3, 2, 1, 0, 6, 5, 4, 0]);
        for frame in [rgb, padded_bgr] {
            assert_eq!(frame.decode().unwrap().as_bytes(), [1, 2, 3, 4, 5, 6]);
        }
    }

    #[test]
    fn a_large_frame_shrinks_without_distortion() {
        let jpeg = raw("rgb8", 400, 100, 1200, vec![9; 120_000]).to_jpeg(200).unwrap();
        let picture = Frame::Compressed(jpeg).decode().unwrap();
        assert_eq!((picture.width(), picture.height()), (200, 50));
    }

    #[test]
    fn malformed_frames_are_errors() {
        for frame in [
            raw("rgb8", 2, 2, 6, vec![0; 11]),
            raw("rgb8", 2, 2, 0, vec![0; 12]),
            raw("rgb8", 0, 0, 0, Vec::new()),
            raw("rgb8", u32::MAX, u32::MAX, u32::MAX, vec![0; 12]),
            raw("32FC1", 1, 1, 4, vec![0; 4]),
            Frame::Compressed(vec![1, 2, 3]),
        ] {
            assert!(frame.to_jpeg(640).is_err());
        }
    }
}
