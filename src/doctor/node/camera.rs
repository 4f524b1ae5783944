use std::time::Duration;

use anyhow::Result;
use glam::UVec2;
use pixels::Frame;
use protocol::sight::info_topic;
use r2r::{qos::ReliabilityPolicy, std_msgs::msg::Header};
use space::{CameraInfo, History};
use tokio::sync::mpsc;

use super::{Doctor, listen};
use crate::{
    choose::{self, Topic},
    findings::{Findings, Verdict},
};

/// How many of the likeliest topics are tried for one that works.
const TRIES: usize = 3;
const MAX_LOST: f64 = 0.2;
/// `perception`'s own, in seconds.
const CAMERA_TIMEOUT: f64 = 3.0;

/// Seconds by its stamp after which a frame is worth a word.
const LATE: f64 = 1.0;

struct Trial {
    verdict: Verdict,
    text: String,
    frame: String,
    size: Option<UVec2>,
    timeout: Option<f64>,
}

impl Doctor {
    /// With the camera's TF frame.
    pub(super) async fn camera(&self) -> Result<(Findings, String)> {
        let (mut findings, cameras) = (Findings::default(), self.graph.cameras());
        let mut best = None;
        for topic in cameras.iter().take(TRIES) {
            let Trial { verdict, text, frame, size, timeout } = self.try_camera(topic).await?;
            findings.say(verdict, "camera", format!("{}: {text}", topic.name));
            if best.is_none() || verdict == Verdict::Ok {
                best = Some((topic, frame, size, timeout));
            }
            if verdict == Verdict::Ok {
                break;
            }
        }
        let Some((topic, frame, size, timeout)) = best else {
            findings.wrong(
                "camera",
                format!(
                    "Nothing publishes images under {}. Start the driver, or give --namespace.",
                    self.node.namespace
                ),
            );
            findings.comment("perception", "No camera was found.");
            findings.set("perception", "camera.topic", "image_raw");
            return Ok((findings, String::new()));
        };
        self.set_topic(&mut findings, "perception", "camera.topic", topic, &cameras);
        if let Some(timeout) = timeout {
            findings.comment("perception", "It is slow, so each request waits for its next frame.");
            findings.set("perception", "camera.timeout", timeout);
        }
        let (lens, depth) = tokio::join!(self.lens(topic, size), self.depth(topic));
        findings.append(lens);
        findings.append(depth);
        Ok((findings, frame))
    }

    /// Whether TF, which has been listened to meanwhile, says where the camera is.
    pub(super) fn camera_mount(&self, frame: &str, base: &str, findings: &mut Findings) {
        match self.frames.borrow().transform(frame, base).map(|mount| mount.translation.z) {
            Some(height) if height > 0.0 => {
                findings.ok("mount", format!("TF has {frame} {height:.2} m above {base}."))
            }
            _ => findings.absent(
                "mount",
                format!(
                    "TF does not put the camera's frame, {frame:?}, above {base}, \
                     so the robot cannot tell how far things are. \
                     Publish it, or set camera.height and camera.pitch_deg."
                ),
            ),
        }
    }

    /// `size` is that of its frames, if one has come.
    async fn lens(&self, camera: &Topic, size: Option<UVec2>) -> Findings {
        let (mut findings, name) = (Findings::default(), info_topic(&camera.name));
        let infos = self.graph.published("CameraInfo", "camera_info");
        let beside = infos.iter().find(|info| info.name == name);
        let info = match beside.or(infos.first().filter(|_| infos.len() == 1)) {
            Some(topic) => self.first(topic).await.unwrap_or_default(),
            None => Default::default(),
        };
        let info: CameraInfo = serde_json::from_value(info).unwrap_or_default();
        let lens = info.lens(size.unwrap_or(UVec2::new(info.width, info.height)), &camera.name);
        if let (Err(fault), false, Some(_)) = (&lens, info.is_blank(), beside) {
            let cure = "Calibrate the camera at this size. Until then, the robot measures only if \
                        camera.field_of_view_deg is set and camera.trust_field_of_view is true.";
            findings.wrong("lens", format!("{name} {fault}. {cure}"));
            return findings;
        }
        let degrees = lens.ok().map(|lens| lens.field_of_view().x.to_degrees().round());
        let degrees = degrees.filter(|degrees| (10.0..=150.0).contains(degrees));
        if let Some(degrees) = degrees {
            findings.ok("lens", format!("camera_info says that it sees {degrees} degrees across."));
            findings.comment("perception", "From its camera_info.");
        } else {
            let what = if beside.is_some() { "holds no calibration" } else { "is not published" };
            findings.absent(
                "lens",
                format!(
                    "{name} {what}, so bearings go by camera.field_of_view_deg. Calibrate the \
                     camera, or measure that."
                ),
            );
            findings.comment("perception", "A guess. Measure it, or calibrate the camera.");
        }
        findings.set("perception", "camera.field_of_view_deg", degrees.unwrap_or(70.0));
        findings.comment("perception", "True would also use that where camera_info is wrong.");
        findings.set("perception", "camera.trust_field_of_view", false);
        findings
    }

    /// Depth is aligned to the colour if both are in one frame.
    async fn depth(&self, camera: &Topic) -> Findings {
        let mut findings = Findings::default();
        let mut topics = self.graph.published("Image", "image_raw");
        topics.retain(|topic| topic.mentions(&["depth", "stereo"]));
        topics.sort_by_key(|topic| !topic.mentions(&["aligned", "registered"]));
        let colour = if topics.is_empty() { None } else { self.first_frame(camera).await };
        let colour_frame = colour.map(|(_, header)| header.frame_id);
        let mut problem = "Nothing publishes depth".to_owned();
        for topic in topics.iter().take(TRIES) {
            let first = self.first_frame(topic).await;
            problem = match first.map(|(frame, header)| (frame.depth(1), header.frame_id)) {
                None => format!("{} is silent", topic.name),
                Some((Err(failure), _)) => format!("{} cannot be read: {failure:#}", topic.name),
                Some((_, frame)) if colour_frame.as_ref() == Some(&frame) => {
                    findings.ok("depth", format!("{}: aligned to the camera.", topic.name));
                    findings.set("perception", "depth.topic", self.graph.relative(topic));
                    return findings;
                }
                Some(_) if self.has_own_info(topic, camera) => {
                    findings.ok("depth", format!("{}: aligned by its camera_info.", topic.name));
                    findings.set("perception", "depth.topic", self.graph.relative(topic));
                    return findings;
                }
                Some(_) => format!(
                    "{} is not in the camera's frame; have the driver align it to the colour",
                    topic.name
                ),
            };
        }
        findings
            .absent("depth", format!("{problem}. Things are ranged by the lidar and the floor."));
        findings
    }

    fn has_own_info(&self, depth: &Topic, camera: &Topic) -> bool {
        let (infos, name) = (self.graph.published("CameraInfo", ""), info_topic(&depth.name));
        name != info_topic(&camera.name) && infos.iter().any(|info| info.name == name)
    }

    async fn first_frame(&self, topic: &Topic) -> Option<(Frame, Header)> {
        let (sender, mut frames) = mpsc::channel(1);
        let on_frame = move |frame, header| drop(sender.try_send((frame, header)));
        tokio::select! {
            first = tokio::time::timeout(super::FIRST_MESSAGE, frames.recv()) => first.ok()?,
            _ = client::follow_camera(&self.node, &topic.name, on_frame) => None,
        }
    }

    async fn try_camera(&self, topic: &Topic) -> Result<Trial> {
        let publishers = self.node.publishers(&topic.name).await?;
        let is_reliable =
            publishers.iter().all(|(_, qos)| qos.reliability == ReliabilityPolicy::Reliable);
        let qos = if is_reliable { "reliable" } else { "best effort" };
        let cure = if is_reliable {
            "Check its driver; some sleep while the robot is docked."
        } else {
            "DDS loses large best-effort frames: make it reliable, or use a compressed topic."
        };

        let (sender, mut frames) = mpsc::channel(8);
        let on_frame = move |frame, header| drop(sender.try_send((frame, header)));
        let mut stamps = Vec::new();
        let (clock, mut delay) = (&self.node.clock, Duration::MAX);
        let note_stamp = |(_, header): &(Frame, Header)| {
            stamps.push(ros::duration(&header.stamp));
            delay = delay.min(clock.now().saturating_sub(clock.exposed_at(&header.stamp)));
        };
        let sample = tokio::select! {
            sample = listen(&mut frames, note_stamp) => sample,
            Err(failure) = client::follow_camera(&self.node, &topic.name, on_frame) => return Err(failure),
        };
        let Some(sample) = sample else {
            let text = format!("{qos}, but no frames arrive. {cure}");
            return Ok(Trial {
                verdict: Verdict::Wrong,
                text,
                frame: String::new(),
                size: None,
                timeout: None,
            });
        };
        let timeout = sample.timeout_over(CAMERA_TIMEOUT);
        let ((frame, header), lost) = (sample.last, choose::lost_share(&stamps));
        let encoding = if let Frame::Raw(raw) = &frame { &raw.encoding } else { "compressed" };
        let facts = format!(
            "{encoding}, {:.2} Hz, {qos}, {:.0}% of frames lost",
            sample.hertz,
            lost * 100.0
        );
        let late = format!(
            "{facts}, but {:.0} s late by their stamps. Use a lighter topic, or synchronise clocks.",
            delay.as_secs_f64()
        );
        let decoded = frame.decode();
        let size = decoded.as_ref().ok().map(|image| image.dimensions().into());
        let (verdict, text) = match decoded {
            Err(failure) => (Verdict::Wrong, format!("{facts}, but {failure:#}.")),
            Ok(_) if sample.hertz == 0.0 => (
                Verdict::Wrong,
                format!("{encoding}, {qos}, but only one frame came in 10 s. {cure}"),
            ),
            Ok(_) if lost > MAX_LOST => (Verdict::Wrong, format!("{facts}. {cure}")),
            Ok(_) if delay > History::LENGTH => (Verdict::Wrong, late),
            Ok(_) if delay.as_secs_f64() > LATE => (Verdict::Note, late),
            Ok(image) => (Verdict::Ok, format!("{}x{} {facts}.", image.width(), image.height())),
        };
        Ok(Trial { verdict, text, frame: header.frame_id, size, timeout })
    }
}
