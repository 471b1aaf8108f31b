// One stage of a transform in global memory: a Stockham pass whose radix is a whole tile.
// A line that fits one tile takes a single stage. A longer one is `parts` tiles in each stage.
// With OWN_READER, a later file defines `first_stage`, which reads its points in its own way.

typedef struct {
    View from, to;
    uint lines, parts;
    uint span;          // the length of the transforms that earlier stages finished
    uint interleaved;   // neighbouring lines, not points, are neighbours in memory
    uint first_task, end_task;
    float from_im;      // -1 conjugates the input, which with `to_im` gives the inverse
    float to_re, to_im;
} Stage;

// One tile's points are at `first + n * step`.
typedef struct { uint from, to, turn; } Task;

INLINE Task task_at(Stage stage, uint number) {
    // Spare work-items repeat the last task.
    number = min(number, stage.end_task - 1);
    uint line = stage.interleaved ? number % stage.lines : number / stage.parts;
    uint part = stage.interleaved ? number / stage.lines : number % stage.parts;
    uint phase = part % stage.span;
    Task task = {element(stage.from, line, part), element(stage.to, line, (part - phase) * DEPTH * LENGTH + phase), phase};
    return task;
}
