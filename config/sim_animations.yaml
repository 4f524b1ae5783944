wave:
  description: Raise the arm and wave, to greet someone or say goodbye.
  keyframes:
    - {seconds: 1.0, degrees: {arm_shoulder: 140, arm_elbow: 0}}
    - {seconds: 0.3, degrees: {arm_elbow: 35}}
    - {seconds: 0.45, degrees: {arm_elbow: -35}}
    - {seconds: 0.45, degrees: {arm_elbow: 35}}
    - {seconds: 1.0, degrees: {arm_shoulder: 0, arm_elbow: 0}}

dance:
  description: A short, happy dance with the head and the arm.
  keyframes:
    - {seconds: 0.6, pan: 0.5, tilt: 0.4, degrees: {arm_shoulder: 80, arm_elbow: 50}, color: magenta}
    - {seconds: 0.6, pan: -0.5, tilt: -0.4, degrees: {arm_shoulder: 140, arm_elbow: -40}, color: cyan}
    - {seconds: 0.6, pan: 0.5, tilt: -0.4, degrees: {arm_shoulder: 80, arm_elbow: 50}, color: yellow}
    - {seconds: 0.6, pan: -0.5, tilt: 0.4, degrees: {arm_shoulder: 140, arm_elbow: -40}, color: lime}
    - {seconds: 1.0, pan: 0, tilt: 0, degrees: {arm_shoulder: 0, arm_elbow: 0}, color: "off"}
