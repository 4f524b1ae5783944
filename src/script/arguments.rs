//! Checks a call's arguments. A mistake names the argument as the table of functions does.

use glam::DVec2;
use protocol::{
    Refusal,
    brain::Form,
    movement::{Gaze, Meters, Radians, Speed},
    navigation::{Spot, Target},
    sight::{Clue, PictureId, Point, Ruler, ThingId},
};
use serde_json::Value;
use support::text;

use crate::{Reminder, Sought};

const MAX_DEGREES: f64 = 3600.0;
const MAX_NAME_BYTES: usize = 200;
const MAX_REMINDER_BYTES: usize = 1000;
const MAX_CM: f64 = 10_000.0;
/// Far enough for a map whose origin is a UTM zone's.
const MAX_COORDINATE: f64 = 1e10;
const A_SPOT: &str = "a spot: {x, y} in centimetres, as Vision.locate returns";

/// Each with its scale, and whether rows come first, as Gemini has them.
const BOXES: [(&str, Ruler, bool); 3] = [
    ("box", Ruler::Thousandths, false),
    ("box_2d", Ruler::Thousandths, true),
    ("pixelBox", Ruler::Pixels, false),
];

pub(crate) struct Arguments<'a> {
    pub function: &'a str,
    /// As the table lists them.
    pub names: &'a str,
    pub values: &'a [Value],
}

impl Arguments<'_> {
    pub fn get(&self, index: usize) -> &Value {
        self.values.get(index).unwrap_or(&Value::Null)
    }

    pub fn number(&self, index: usize, min: f64, max: f64) -> Result<f64, Refusal> {
        (self.get(index).as_f64().filter(|number| (min..=max).contains(number)))
            .ok_or_else(|| self.wrong(index, &format!("a number from {min} to {max}")))
    }

    pub fn angle(&self, index: usize) -> Result<Radians, Refusal> {
        Ok(Radians(self.number(index, -MAX_DEGREES, MAX_DEGREES)?.to_radians()))
    }

    /// From centimetres.
    pub fn distance(&self, index: usize) -> Result<Meters, Refusal> {
        Ok(Meters(self.number(index, -MAX_CM, MAX_CM)? / 100.0))
    }

    pub fn optional(&self, index: usize, min: f64, max: f64) -> Result<Option<f64>, Refusal> {
        (!self.get(index).is_null()).then(|| self.number(index, min, max)).transpose()
    }

    pub fn speed(&self, index: usize) -> Result<Option<Speed>, Refusal> {
        Ok(self.optional(index, 1.0, 255.0)?.and_then(Speed::new))
    }

    pub fn gap(&self, index: usize) -> Result<Option<Meters>, Refusal> {
        Ok(self.optional(index, 0.0, 500.0)?.map(|cm| Meters(cm / 100.0)))
    }

    pub fn point(&self) -> Result<Point, Refusal> {
        let picture = match &self.get(0)["picture"] {
            Value::Null => None,
            given => {
                Some(id(given).ok_or_else(|| self.wrong(0, "in a picture given by its number"))?)
            }
        };
        let point = self.framed().unwrap_or_else(|| self.place())?;
        Ok(Point { picture: picture.map(PictureId), ..point })
    }

    fn framed(&self) -> Option<Result<Point, Refusal>> {
        let given = self.get(0);
        let (name, ruler, has_rows_first) =
            BOXES.into_iter().find(|(name, ..)| !given[name].is_null())?;
        let most = if ruler == Ruler::Pixels { MAX_COORDINATE } else { 1000.0 };
        let sides = serde_json::from_value::<[f64; 4]>(given[name].clone()).ok();
        let sides = sides.filter(|sides| sides.iter().all(|side| (0.0..=most).contains(side)));
        let corner = |a, b| if has_rows_first { DVec2::new(b, a) } else { DVec2::new(a, b) };
        let framed = sides.map(|[a, b, c, d]| Point::of_box(ruler, corner(a, b), corner(c, d)));
        let scale = if ruler == Ruler::Pixels { "in pixels" } else { "from 0 to 1000" };
        let given = text::cut(&given[name].to_string(), 60);
        let mistake =
            || format!("{}: {name} is {given}, but must be four numbers {scale}.", self.function);
        Some(framed.ok_or_else(|| mistake().into()))
    }

    /// `x, y` or `{x, y}` in thousandths, or `{px, py}` in pixels: models differ in what they are good at.
    fn place(&self) -> Result<Point, Refusal> {
        if let Some(at) = self.pair(0, "px", "py") {
            return Ok(Point { at, ruler: Ruler::Pixels, ..Point::default() });
        }
        let at = match self.get(0) {
            Value::Object(_) => (self
                .pair(0, "x", "y")
                .filter(|point| point.abs_diff_eq(DVec2::splat(500.0), 500.0)))
            .ok_or_else(|| self.wrong(0, "inside the picture, from 0 to 1000"))?,
            _ => DVec2::new(self.number(0, 0.0, 1000.0)?, self.number(1, 0.0, 1000.0)?),
        };
        Ok(Point { at, ..Point::default() })
    }

    /// One with no distance will do, if the robot could know its thing again from nearer.
    pub fn sought(&self, index: usize) -> Result<Sought, Refusal> {
        let given = self.get(index);
        let words = given["name"].as_str().map(|name| text::cut(name, MAX_NAME_BYTES));
        let clue = Clue { words, thing: id(&given["thing"]).map(ThingId), is_doubted: false };
        let spot = self.spot(index);
        Ok(Sought {
            spot: if clue.thing.is_some() { spot } else { Ok(spot?) },
            clue,
            is_viewpoint: given["seenFrom"] == true,
            was_recognised: given["score"].is_number(),
        })
    }

    pub fn spot(&self, index: usize) -> Result<Spot, Refusal> {
        let given = self.get(index);
        match (self.pair(index, "x", "y"), given["why"].as_str()) {
            (Some(position), _) => Ok(Spot {
                position: position / 100.0,
                height: given["z"].as_f64().map(|cm| cm / 100.0),
                heading: given["heading"].as_f64().map(f64::to_radians),
                frame: given["frame"].as_str().map(|frame| text::cut(frame, MAX_NAME_BYTES)),
            }),
            (None, Some(why)) => Err(why.into()),
            (None, None) if given.is_null() && index < self.values.len() => {
                Err("There is no spot, because that thing was not found.".into())
            }
            (None, None) => Err(self.wrong(index, A_SPOT)),
        }
    }

    /// A spot, or one that has only a direction.
    pub fn target(&self, index: usize) -> Result<Target, Refusal> {
        let angle = |name: &str| {
            self.get(index)[name].as_f64().map(|degrees| Radians(degrees.to_radians()))
        };
        self.spot(index).map(Target::Spot).or_else(|mistake| {
            match (angle("heading"), angle("bearing")) {
                (Some(heading), _) => Ok(Target::Direction {
                    heading,
                    elevation: angle("elevation").unwrap_or(Radians(0.0)),
                }),
                (None, bearing) => bearing.map(Target::Bearing).ok_or(mistake),
            }
        })
    }

    fn pair(&self, index: usize, x: &str, y: &str) -> Option<DVec2> {
        let given = self.get(index);
        Some(DVec2::new(given[x].as_f64()?, given[y].as_f64()?))
            .filter(|pair| pair.abs().max_element() < MAX_COORDINATE)
    }

    pub fn text(&self, index: usize) -> Result<String, Refusal> {
        match self.get(index) {
            Value::String(text) if text.contains('\0') => {
                Err(self.wrong(index, "text with no NUL character"))
            }
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(self.wrong(index, "text")),
        }
    }

    pub fn name(&self, index: usize) -> Result<String, Refusal> {
        Some(self.text(index)?)
            .filter(|text| (1..=MAX_NAME_BYTES).contains(&text.len()))
            .ok_or_else(|| self.wrong(index, &format!("1 to {MAX_NAME_BYTES} bytes long")))
    }

    /// What the robot will be told, or will run, later.
    pub fn reminder(&self, index: usize) -> Result<Reminder, Refusal> {
        // The sandbox sends a function as `{script}`.
        let (form, text) = match self.get(index)["script"].as_str() {
            Some(source) if source.len() > MAX_REMINDER_BYTES => {
                return Err(format!(
                    "A scheduled function may be {MAX_REMINDER_BYTES} bytes long. \
                     Save it as a skill, and schedule () => Skills.run(name)."
                )
                .into());
            }
            Some(source) => (Form::Script, source.into()),
            None if self.get(index).is_null() => {
                return Err(self.wrong(index, "text, or a function such as () => Movement.stop()"));
            }
            None => (Form::Words, self.text(index)?),
        };
        (!text.trim().is_empty() && text.len() <= MAX_REMINDER_BYTES)
            .then_some(Reminder { form, text })
            .ok_or_else(|| self.wrong(index, &format!("1 to {MAX_REMINDER_BYTES} bytes long")))
    }

    /// From `{daily: true}`. Any other wish must not pass for granted.
    pub fn option(&self, index: usize, name: &str) -> Result<bool, Refusal> {
        match self.get(index) {
            Value::Null => Some(false),
            Value::Object(options) if options.is_empty() => Some(false),
            Value::Object(options) if options.len() == 1 => {
                options.get(name).and_then(Value::as_bool)
            }
            other => other.as_bool(),
        }
        .ok_or_else(|| self.wrong(index, &format!("{{{name}: true}}, or left out")))
    }

    /// For a function that a model might expect to take more than `count`.
    pub fn at_most(&self, count: usize) -> Result<(), Refusal> {
        let Self { function: name, names: arguments, .. } = self;
        let is_all = self.values.iter().skip(count).all(Value::is_null);
        if is_all { Ok(()) } else { Err(format!("{name} takes only: {arguments}.").into()) }
    }

    pub fn gaze(&self, index: usize) -> Result<Gaze, Refusal> {
        (self.get(index).as_str().and_then(|word| word.parse().ok()))
            .ok_or_else(|| self.wrong(index, r#""left", "right", "up", "down" or "center""#))
    }

    fn wrong(&self, index: usize, allowed: &str) -> Refusal {
        let Self { function, names: arguments, .. } = self;
        let name = arguments.split(", ").nth(index).unwrap_or("an argument").trim_end_matches('?');
        let given = match self.get(index) {
            Value::Null => "missing".into(),
            value => text::cut(&value.to_string(), 60),
        };
        format!("{function}: {name} is {given}, but must be {allowed}.").into()
    }
}

fn id(given: &Value) -> Option<u32> {
    given.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|id| id as u32)
}
