// Tests every bin of every spectrum against a mask, and lists the stretches of bins that exceed it.

// A work-item takes one piece: 64 bins of one frame. The host joins hits that meet at its ends.
#define PIECE 64

typedef struct { uint frame, first_bin, end_bin; float peak; } Hit;

typedef struct { uint pitch, pieces_per_frame, first_piece, pieces, room; } Search;

// `mask` is padded to the pitch with infinity. `count` goes on past `room`, so the host knows to look again.
kernel void find_hits(Search search, global const float *restrict powers, global const float *restrict mask,
                      global Hit *restrict hits, global uint *restrict count) {
    if (get_global_id(0) >= search.pieces) return;
    uint piece = search.first_piece + get_global_id(0), frame = piece / search.pieces_per_frame;
    uint first = piece % search.pieces_per_frame * PIECE, end = min(first + PIECE, search.pitch);
    powers += frame * search.pitch;

    int16 exceeds = 0;
    for (uint bin = first; bin < end; bin += 16) exceeds |= vload16(0, powers + bin) > vload16(0, mask + bin);
    if (!any(exceeds)) return;

    for (uint bin = first; bin < end; bin++) {
        Hit hit = {frame, bin, bin, 0.0f};
        for (; bin < end && powers[bin] > mask[bin]; bin++) hit.peak = fmax(hit.peak, powers[bin]);
        hit.end_bin = bin;
        if (hit.end_bin == hit.first_bin) continue;
        uint place = atomic_inc(count);
        if (place < search.room) hits[place] = hit;
    }
}
