//! Scaling and encoding.

use anyhow::Result;
use fast_image_resize::{
    FilterType, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedImage, TypedImageRef},
    pixels::U8x3,
};
use finder::Region;
use glam::{DVec2, UVec2};
use image::RgbImage;
use jpeg_encoder::{ColorType, Encoder};
use protocol::sight::Jpeg;

/// Of 255.
const DARK: u8 = 30;

const JPEG_QUALITY: u8 = 80;
const CROP_PIXELS: u32 = 96;

/// A part of a picture, in shares of its width and height, so that it outlasts a change of size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub center: DVec2,
    pub size: DVec2,
}

impl Area {
    pub const WHOLE: Self = Self { center: DVec2::splat(0.5), size: DVec2::ONE };

    pub fn point(center: DVec2) -> Self {
        Self { center, size: DVec2::ZERO }
    }

    fn between(corner: DVec2, far_corner: DVec2) -> Self {
        Self { center: corner.midpoint(far_corner), size: (far_corner - corner).max(DVec2::ZERO) }
    }

    /// `factor` times as large, moved and cut to stay inside the picture.
    pub fn grown(self, factor: f64) -> Self {
        let size = (self.size * factor).min(DVec2::ONE);
        Self { center: self.center.clamp(size / 2.0, 1.0 - size / 2.0), size }
    }

    pub fn corner(self) -> DVec2 {
        self.center - self.size / 2.0
    }

    pub fn far_corner(self) -> DVec2 {
        self.center + self.size / 2.0
    }

    /// What is also in `other`.
    pub fn within(self, other: Self) -> Self {
        Self::between(self.corner().max(other.corner()), self.far_corner().min(other.far_corner()))
    }

    /// The least that holds both.
    pub fn with(self, other: Self) -> Self {
        Self::between(self.corner().min(other.corner()), self.far_corner().max(other.far_corner()))
    }

    /// How much of the two is in both, from 0 to 1.
    pub fn agreement(self, other: Self) -> f64 {
        let [ours, theirs, both] =
            [self, other, self.within(other)].map(|area| area.size.element_product());
        both / (ours + theirs - both).max(f64::MIN_POSITIVE)
    }

    /// Where `area` is in this part, taken as a picture of its own.
    pub fn part_of(self, area: Self) -> Self {
        Self { center: self.place_of(area.center), size: area.size / self.size }
    }

    /// The reverse of [`Self::part_of`].
    pub fn part_at(self, part: Self) -> Self {
        Self { center: self.point_at(part.center), size: part.size * self.size }
    }

    /// Where `point` is in this part, taken as a picture of its own.
    pub fn place_of(self, point: DVec2) -> DVec2 {
        (point - self.corner()) / self.size
    }

    /// The reverse of [`Self::place_of`].
    pub fn point_at(self, place: DVec2) -> DVec2 {
        self.corner() + place * self.size
    }

    pub fn contains(self, point: DVec2) -> bool {
        (point - self.center).abs().cmple(self.size / 2.0).all()
    }

    pub fn overlaps(self, other: Self) -> bool {
        Self { size: self.size + other.size, ..self }.contains(other.center)
    }
}

impl From<&Region> for Area {
    fn from(region: &Region) -> Self {
        Self { center: region.center, size: region.size }
    }
}

pub fn size(image: &RgbImage) -> UVec2 {
    image.dimensions().into()
}

/// The largest size of the same shape that is inside `bounds`.
pub fn fit(size: UVec2, bounds: UVec2) -> UVec2 {
    let scale = (bounds.as_dvec2() / size.as_dvec2()).min_element();
    (size.as_dvec2() * scale).round().as_uvec2().max(UVec2::ONE)
}

/// The same shape with no side over `max_pixels`.
pub fn limit(size: UVec2, max_pixels: u32) -> UVec2 {
    fit(size, size.min(UVec2::splat(max_pixels)))
}

pub fn scale(image: &RgbImage, area: Area, to: UVec2) -> Result<RgbImage> {
    let whole = size(image).as_dvec2();
    let corner = (area.corner() * whole).floor().max(DVec2::ZERO);
    let extent = (area.size * whole).round().min(whole - corner);
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(FilterType::Bilinear))
        .crop(corner.x, corner.y, extent.x, extent.y);
    let mut scaled = RgbImage::new(to.x, to.y);
    Resizer::new().resize_typed(
        &TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image)?,
        &mut TypedImage::<U8x3>::from_buffer(to.x, to.y, &mut scaled)?,
        &options,
    )?;
    Ok(scaled)
}

pub fn shrink(image: &RgbImage, max_pixels: u32) -> Result<RgbImage> {
    scale(image, Area::WHOLE, limit(size(image), max_pixels))
}

/// A small square picture of what is in `area`.
pub fn crop(image: &RgbImage, area: Area) -> Result<Jpeg> {
    let whole = size(image).as_dvec2();
    let side = (area.size * whole).max_element().max(8.0).min(whole.min_element());
    let square = Area { size: side / whole, ..area }.grown(1.0);
    jpeg(&scale(image, square, UVec2::splat(CROP_PIXELS))?)
}

/// Whether what is not made out in it may well be there. A night light or a screen does not lift that.
pub fn is_dark(image: &RgbImage) -> bool {
    let levels = image.pixels().step_by(7).map(|pixel| pixel.0.into_iter().max());
    let (count, lit) = (levels.len(), levels.filter(|level| *level > Some(DARK)).count());
    lit * 10 < count
}

pub fn jpeg(image: &RgbImage) -> Result<Jpeg> {
    let (width, height) = (image.width().try_into()?, image.height().try_into()?);
    let mut jpeg = Vec::new();
    Encoder::new(&mut jpeg, JPEG_QUALITY).encode(image, width, height, ColorType::Rgb)?;
    Ok(Jpeg(jpeg))
}
