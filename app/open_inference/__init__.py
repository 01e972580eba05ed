"""The Open Inference Protocol (KServe V2) over REST: an adapter on the predictor."""
