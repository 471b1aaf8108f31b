//! Edits to a program's text: the image types that the driver lacks, and faults in small patterns.

use crate::faults::has_fault;
use crate::samples::SAMPLES;

/// A depth image is a plain one with one channel. A multisample image is a volume, whose slices are samples.
/// PoCL 3.1 cannot link a query of a buffer image's format, so that is a plain line.
const IMAGE_TYPES: &str = "
#define image1d_buffer_t image1d_t
#define image2d_depth_t image2d_t
#define image2d_array_depth_t image2d_array_t
#define image2d_msaa_t image3d_t
#define image2d_msaa_depth_t image3d_t
#define image2d_array_msaa_t image3d_t
#define image2d_array_msaa_depth_t image3d_t
#define LAYER_OVERLOAD static inline __attribute__((overloadable))
#define LAYER_READS(Texel, read) \\
    LAYER_OVERLOAD Texel read(read_only image3d_t image, int4 at, int sample) { \\
        const sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST; \\
        return read(image, exact, (int4)(at.xy, at.z * LAYER_SAMPLES + sample, 0)); \\
    } \\
    LAYER_OVERLOAD Texel read(read_only image3d_t image, int2 at, int sample) { \\
        return read(image, (int4)(at, 0, 0), sample); \\
    }
LAYER_READS(float4, read_imagef)
LAYER_READS(int4, read_imagei)
LAYER_READS(uint4, read_imageui)
LAYER_OVERLOAD int get_image_num_samples(read_only image3d_t image) { return LAYER_SAMPLES; }
LAYER_OVERLOAD size_t get_image_array_size(read_only image3d_t image) { return get_image_depth(image) / LAYER_SAMPLES; }
#line 1
";

/// Each is a fault, some text, and what the compiler takes it for.
const MISREADINGS: [(&str, &str, &str); 6] = [
    ("wrong-shuffle", ".odd", ".even"),
    ("no-barrier", "barrier(CLK_LOCAL_MEM_FENCE);", ";"),
    ("lost-atomics", "atomic_add(", "atomic_xchg("),
    ("fast-math", "part = sum - pair.x", "part = pair.y"),
    ("no-saturation", "convert_uchar_sat(", "convert_int("),
    ("padded-width", "get_image_width(image)", "(get_image_width(image) + 15 & ~15)"),
];

pub fn rewritten(text: &str) -> String {
    let chosen = MISREADINGS.iter().filter(|(fault, ..)| has_fault(fault));
    let text = chosen.fold(text.to_owned(), |text, (_, right, wrong)| text.replace(right, wrong));
    if !["_depth_t", "_msaa_t", "image1d_buffer_t"].iter().any(|name| text.contains(name)) {
        return text;
    }
    let text = text.replace("#pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable", "");
    format!("#define LAYER_SAMPLES {SAMPLES}{IMAGE_TYPES}{text}")
}
