use r2r::{
    QosProfile,
    qos::{DurabilityPolicy, ReliabilityPolicy},
};

pub fn reliable(depth: usize) -> QosProfile {
    QosProfile::default().reliable().volatile().keep_last(depth)
}

/// Late subscribers get the last `depth` messages.
pub fn latched(depth: usize) -> QosProfile {
    reliable(depth).transient_local()
}

/// Hears every publisher, but may lose large messages.
pub fn sensor() -> QosProfile {
    QosProfile::sensor_data()
}

/// The strongest subscription that all of `publishers` can serve.
pub fn matching(publishers: &[QosProfile]) -> QosProfile {
    if publishers.iter().any(|qos| qos.reliability != ReliabilityPolicy::Reliable) {
        sensor()
    } else if publishers.iter().all(|qos| qos.durability == DurabilityPolicy::TransientLocal) {
        latched(5)
    } else {
        reliable(5)
    }
}
