# The simulated robot.

/**/brain:
  ros__parameters:
    persona: {name: Robo, type: Wheeled}
    may_drive_unasked: true

/**/motion:
  ros__parameters:
    footprint: {radius: 0.18}
    odometry: {topic: odom}
    lidar: {topic: scan}
    controllers:
      head: {topic: head_controller/joint_trajectory, joints: [head_pan, head_tilt]}
      arm: {topic: arm_controller/joint_trajectory, joints: [arm_shoulder, arm_elbow]}
    gimbal:
      pan: {joint: head_pan, left: 1.0, center: 0.0, right: -1.0}
      tilt: {joint: head_tilt, up: -0.5, center: 0.0, down: 0.5}
    animations_file: package://autonomous_ai/config/sim_animations.yaml

/**/skill_bridge:
  ros__parameters:
    allow: ["lamp/*"]
    descriptions: ["lamp/set_power: Turns the room's lamp on (true) or off (false)."]
