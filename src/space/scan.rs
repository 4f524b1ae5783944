use glam::{DAffine3, DVec2, DVec3};

/// A `LaserScan`.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub frame: String,
    pub angle_min: f32,
    pub angle_increment: f32,
    pub range_min: f32,
    pub range_max: f32,
    pub ranges: Vec<f32>,
}

/// One reading, seen from above.
#[derive(Clone, Copy, Debug)]
pub struct Beam {
    pub direction: DVec2,
    /// `None` if nothing is in range.
    pub hit: Option<DVec2>,
}

/// Hokuyo's error codes read as up to 19 mm.
const LARGEST_CODE: f32 = 0.02;
const LARGEST_BLIND_RANGE: f32 = 10.0;

impl Scan {
    /// How many beams have met something.
    pub fn returns(&self) -> usize {
        self.ranges.iter().filter(|range| self.is_a_return(**range)).count()
    }

    /// Nearer than this, many lidars and pointcloud_to_laserscan show a thing as open space.
    pub fn blind_range(&self) -> f64 {
        if self.range_min > 0.0 { self.range_min.min(LARGEST_BLIND_RANGE).into() } else { 0.0 }
    }

    /// By REP 117, any other number is no reading. Drivers write error codes under `range_min`, and
    /// laser_filters writes `range_max + 1` where it masks a sector.
    fn is_a_return(&self, range: f32) -> bool {
        let longest = if self.range_max > 0.0 { self.range_max } else { f32::MAX };
        range > 0.0 && range <= longest && !(0.0..self.range_min).contains(&range)
    }

    /// Many lidars do measure a little under their `range_min`. An error code is far under it, or stands alone.
    fn is_close_thing(&self, index: usize) -> bool {
        let plausible = (self.range_min / 2.0).max(LARGEST_CODE)..self.range_min;
        let is_plausible =
            |index| self.ranges.get(index).is_some_and(|range| plausible.contains(range));
        is_plausible(index) && (is_plausible(index.wrapping_sub(1)) || is_plausible(index + 1))
    }

    /// Those that have a reading, in the frame that `mount` leads to.
    pub fn beams(&self, mount: DAffine3) -> impl Iterator<Item = Beam> {
        self.ranges.iter().enumerate().filter_map(move |(index, &reading)| {
            let angle = f64::from(self.angle_min) + f64::from(self.angle_increment) * index as f64;
            // -inf is too close to measure, and +inf too far.
            let is_too_close = reading == f32::NEG_INFINITY || self.is_close_thing(index);
            let range = if is_too_close { self.range_min } else { reading };
            let is_out_of_range = range == f32::INFINITY;
            if !(is_out_of_range || self.is_a_return(range)) || !angle.is_finite() {
                return None;
            }
            let beam = DVec3::new(angle.cos(), angle.sin(), 0.0);
            Some(Beam {
                direction: mount.transform_vector3(beam).truncate(),
                hit: (!is_out_of_range)
                    .then(|| mount.transform_point3(beam * f64::from(range)).truncate()),
            })
        })
    }
}
