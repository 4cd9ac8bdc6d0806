"""Runs in a peer's environment, which has no Doorward: timed.py PEER INPUTS.npz [ARGUMENT]"""

import sys
import time
import timeit
from functools import partial

import numpy as np


def dlib_embedder(models):
    """Its quickest usual chain: HOG with no upsampling, five points, and the ResNet with no jitter."""
    import dlib

    assert dlib.DLIB_USE_BLAS
    detect = dlib.get_frontal_face_detector()
    align = dlib.shape_predictor(f"{models}/shape_predictor_5_face_landmarks.dat")
    network = dlib.face_recognition_model_v1(f"{models}/dlib_face_recognition_resnet_model_v1.dat")

    def embed(rgb):
        boxes = detect(rgb, 0)
        return np.array(network.compute_face_descriptor(rgb, align(rgb, boxes[0]))) if boxes else 0.0

    return embed


def resemblyzer_embedder():
    import torch
    from resemblyzer import VoiceEncoder, preprocess_wav

    torch.set_num_threads(1)
    encoder = VoiceEncoder("cpu", verbose=False)
    return lambda samples: encoder.embed_utterance(preprocess_wav(samples))


def main(peer, file, *arguments):
    embed = {"dlib": dlib_embedder, "resemblyzer": resemblyzer_embedder}[peer](*arguments)
    inputs = list(np.load(file).values())
    template = embed(inputs[0])

    def score(probe):
        return np.linalg.norm(embed(probe) - template)

    best = partial(timeit.repeat, timer=time.process_time, number=1, repeat=3)
    print(1000 * np.mean([min(best(partial(score, probe))) for probe in inputs]))


if __name__ == "__main__":
    main(*sys.argv[1:])
