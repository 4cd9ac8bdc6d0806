"""Files as phones, cameras and editors save them."""

import io
import wave
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from doorward.capture import files
from doorward.capture.files import MemoryFile, read_frames, read_sound, replay
from doorward.errors import DoorwardError
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound

pytestmark = pytest.mark.filterwarnings("error")

# A colour in each corner, so that every turn and every mirror image differs.
CORNERS = np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (220, 220, 220)]], np.uint8)
UPRIGHT = CORNERS.repeat(48, axis=0).repeat(32, axis=1)
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.transpose(1, 0, 2),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(UPRIGHT, -1),
}
STEADY_S = np.arange(50) / 25


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return MemoryFile(f"photo.{kind.lower()}", file.getvalue())


def tone(rate_hz, length_s):
    return 0.4 * np.sin(2 * np.pi * 440 * np.arange(round(rate_hz * length_s)) / rate_hz)


def filmed(
    folder, name="clip.mp4", picture=UPRIGHT, times_s=STEADY_S, codec="libx264", sound_s=0, setup=None
):
    options = {"movflags": "faststart"} if name.endswith((".mp4", ".mov")) else {}
    with av.open(folder / name, "w", options=options) as container:
        quiet = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
        video = container.add_stream(codec, options=quiet)
        context = video.codec_context
        context.height, context.width = picture.shape[:2]
        context.pix_fmt, context.time_base = "yuv420p", Fraction(1, 1200)
        if setup:
            setup(video)
        if sound_s:
            audio = container.add_stream("aac", rate=44_100, layout="stereo")
            samples = np.tile(tone(44_100, sound_s), (2, 1)).astype(np.float32)
            block = av.AudioFrame.from_ndarray(samples, format="fltp", layout="stereo")
            block.sample_rate, block.pts = 44_100, 0
            container.mux([*audio.encode(block), *audio.encode(None)])
        for time_s in times_s:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.time_base, frame.pts = context.time_base, round(time_s * 1200)
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
    return folder / name


def wav(samples, rate_hz, channels=1):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, rate_hz, 0, "NONE", ""))
        writer.writeframes((samples * 32767).astype("<i2").repeat(channels).tobytes())
    return MemoryFile("sound.wav", file.getvalue())


def assert_upright(rgb, shape=UPRIGHT.shape, levels=12):
    assert rgb.shape == shape
    assert rgb.dtype == np.uint8
    assert rgb.flags.c_contiguous
    height, width = shape[:2]
    middles = rgb[height // 4 :: height // 2, width // 4 :: width // 2]
    np.testing.assert_allclose(middles.astype(int), CORNERS, atol=levels)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_photo_is_upright_in_every_orientation(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    (frame,) = read_frames(saved(Image.fromarray(STORED[orientation]), kind, exif=exif.tobytes()))
    assert_upright(frame.rgb)


@pytest.mark.parametrize(
    ("mode", "kind"), [("CMYK", "JPEG"), ("RGBA", "PNG"), ("P", "PNG"), ("RGB", "BMP"), ("P", "GIF")]
)
def test_other_colour_modes_give_the_same_picture(mode, kind):
    image = Image.fromarray(UPRIGHT).convert(mode, palette=Image.Palette.ADAPTIVE)
    (frame,) = read_frames(saved(image, kind))
    assert_upright(frame.rgb)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_grey_of_8_or_16_bits_keeps_its_levels(kind, scale):
    (frame,) = read_frames(saved(Image.fromarray(UPRIGHT[..., 0] * scale), kind))
    np.testing.assert_array_equal(frame.rgb, UPRIGHT[..., [0, 0, 0]])


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_twelve_megapixels_are_shrunk(kind):
    (frame,) = read_frames(saved(Image.fromarray(UPRIGHT).resize((3024, 4032), Image.NEAREST), kind))
    assert_upright(frame.rgb, (1008, 756, 3))


@pytest.mark.parametrize("quarters", range(4))
def test_a_rotated_video_is_upright(tmp_path, quarters):
    stored = np.rot90(UPRIGHT, -quarters)
    path = filmed(tmp_path, picture=stored, setup=lambda video: video.set_display_rotation(90 * quarters))
    frames = list(read_frames(path))
    assert len(frames) == len(STEADY_S)
    assert_upright(frames[-1].rgb)


def test_a_phones_ten_bit_hdr_video_is_read(tmp_path):
    def hybrid_log_gamma(video):
        context = video.codec_context
        context.pix_fmt, context.color_trc, context.color_primaries = "yuv420p10le", 18, 9

    path = filmed(tmp_path, "clip.mov", times_s=STEADY_S[:3], codec="libx265", setup=hybrid_log_gamma)
    assert_upright(next(read_frames(path)).rgb)


def test_narrow_pixels_are_made_square(tmp_path):
    def anamorphic(video):
        video.codec_context.sample_aspect_ratio = Fraction(2)

    assert_upright(next(read_frames(filmed(tmp_path, picture=UPRIGHT[:, ::2], setup=anamorphic))).rgb)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_a_variable_frame_rate_keeps_each_frames_time(tmp_path, name):
    times_s = np.cumsum([0, *np.random.default_rng(0).choice([1 / 30, 1 / 24, 1 / 10], 30)])
    frames = read_frames(filmed(tmp_path, name, times_s=times_s))
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=0.002)


@pytest.mark.parametrize("rate_hz", [30, 60, 240])
def test_a_fast_video_is_thinned_evenly(tmp_path, rate_hz):
    frames = read_frames(filmed(tmp_path, times_s=np.arange(2 * rate_hz) / rate_hz))
    gaps_s = np.diff([frame.time_s for frame in frames])
    assert 59 <= len(gaps_s) <= 64
    assert gaps_s.max() < 0.035


@pytest.mark.parametrize("sound_s", [1, 2, 3])
def test_frames_and_sound_come_in_order_whichever_ends_first(tmp_path, sound_s):
    path = filmed(tmp_path, sound_s=sound_s)
    items = list(replay(path, path))
    assert np.all(np.diff([item.time_s for item in items]) >= 0)
    assert sum(isinstance(item, Frame) for item in items) == len(STEADY_S)
    samples = sum(len(item.samples) for item in items if isinstance(item, Sound))
    assert samples / SAMPLE_RATE_HZ == pytest.approx(sound_s, abs=0.06)


@pytest.mark.parametrize(("rate_hz", "channels"), [(8_000, 1), (16_000, 1), (44_100, 2), (96_000, 6)])
def test_any_rate_and_layout_gives_the_same_sound(rate_hz, channels):
    sound = read_sound(wav(tone(rate_hz, 0.5), rate_hz, channels))
    assert sound.samples.dtype == np.float32
    np.testing.assert_allclose(sound.samples[200:-200], tone(SAMPLE_RATE_HZ, 0.5)[200:-200], atol=2e-3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "WEBP"])
def test_half_a_photo_is_refused(kind):
    grain = np.random.default_rng(0).integers(0, 256, UPRIGHT.shape, np.uint8)
    whole = saved(Image.fromarray(grain), kind).content
    with pytest.raises(DoorwardError, match=r"half .*cut short.* again"):
        list(read_frames(MemoryFile("half", whole[: len(whole) // 2])))


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
@pytest.mark.parametrize("share", [0.01, 0.3, 0.6])
@pytest.mark.parametrize("read", [lambda file: list(read_frames(file)), read_sound], ids=["frames", "sound"])
def test_part_of_a_video_is_refused(tmp_path, name, share, read):
    whole = filmed(tmp_path, name, sound_s=2).read_bytes()
    with pytest.raises(DoorwardError, match=r"part .*cut short.* again"):
        read(MemoryFile("part", whole[: int(share * len(whole))]))


def test_part_of_a_wav_is_refused_but_a_piped_one_is_read():
    whole = wav(tone(SAMPLE_RATE_HZ, 1), SAMPLE_RATE_HZ).content
    with pytest.raises(DoorwardError, match="part is cut short"):
        read_sound(MemoryFile("part", whole[:20_000]))
    piped = whole[:4] + b"\xff" * 4 + whole[8:40] + b"\xff" * 4 + whole[44:]
    assert len(read_sound(MemoryFile("piped", piped)).samples) == SAMPLE_RATE_HZ


@pytest.mark.parametrize("content", [b"", b"name,digits\nAda,4729\n", b"%PDF-1.7\n" + bytes(500)])
def test_a_file_of_another_kind_is_named(content):
    for read in (lambda file: list(read_frames(file)), read_sound):
        with pytest.raises(DoorwardError, match=r"notes\.mp4 .*not a photo, video or sound"):
            read(MemoryFile("notes.mp4", content))


def test_a_missing_medium_or_file_is_named(tmp_path):
    with pytest.raises(DoorwardError, match=r"sound\.wav has no picture"):
        list(read_frames(wav(tone(8_000, 0.1), 8_000)))
    with pytest.raises(DoorwardError, match=r"clip\.mp4 has no sound"):
        read_sound(filmed(tmp_path))
    with pytest.raises(DoorwardError, match=r"sound\.wav is cut short"):
        read_sound(wav(np.zeros(0), 8_000))
    for path in (tmp_path / "absent.jpg", tmp_path):
        with pytest.raises(DoorwardError, match="Check the path"):
            list(read_frames(path))


def test_a_playlist_cannot_reach_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.mp4").write_text(f"ffconcat version 1.0\nfile {filmed(tmp_path).name}\n")
    with pytest.raises(DoorwardError, match="not a photo, video or sound"):
        list(read_frames(tmp_path / "list.mp4"))


def test_a_huge_photo_is_refused_by_its_header():
    with pytest.raises(DoorwardError, match="limit of 120 megapixels"):
        list(read_frames(MemoryFile("huge.ppm", b"P6 20000 20000 255\n")))


def test_a_huge_video_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_VIDEO_PIXELS", 10**6)
    path = filmed(tmp_path, picture=np.zeros((1000, 1002, 3), np.uint8), times_s=[0])
    with pytest.raises(DoorwardError, match="limit of 1 megapixels"):
        next(read_frames(path))


def test_a_long_recording_is_refused_before_its_first_frame(tmp_path):
    with pytest.raises(DoorwardError, match="limit of 120 s"):
        next(read_frames(filmed(tmp_path, times_s=np.arange(0, 130, 5))))
    with pytest.raises(DoorwardError, match="limit of 120 s"):
        read_sound(wav(np.zeros(121 * 8_000), 8_000))


@pytest.fixture(scope="module")
def specimens(tmp_path_factory):
    photos = [saved(Image.fromarray(UPRIGHT), kind).content for kind in ("JPEG", "PNG", "HEIF")]
    folder = tmp_path_factory.mktemp("specimens")
    videos = [filmed(folder, name, times_s=STEADY_S[:5], sound_s=0.2) for name in ("a.mp4", "a.mkv")]
    return [*photos, *(video.read_bytes() for video in videos)]


@given(st.integers(0, 2**32))
def test_a_damaged_file_is_read_or_refused_by_name(specimens, seed):
    random = np.random.default_rng(seed)
    for specimen in specimens:
        content = np.frombuffer(specimen, np.uint8).copy()
        content[random.integers(len(content), size=4)] = random.integers(256, size=4)
        file = MemoryFile("damaged", content.tobytes())
        for face, voice in ((file, None), (None, file)):
            try:
                outcome = "read" if list(replay(face, voice)) else "nothing"
            except DoorwardError as error:
                outcome = str(error).split()[0]
            assert outcome in ("read", "damaged")
