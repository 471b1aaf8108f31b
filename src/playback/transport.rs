//! Whether the view plays or is paused, and where it has been sent. It is a state machine with no device and no thread.

/// What the analysis is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    Playing,
    Paused,
    Ended,
    /// Going over what is on screen again, with new settings.
    Reanalysing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeekTarget {
    /// The first sample, with empty traces.
    Start,
    /// The span whose newest sample is this one.
    Top(u64),
}

/// A move of the view. Its number tells it from an earlier move to the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seek {
    pub number: u64,
    pub to: SeekTarget,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum TransportState {
    Playing,
    /// `top` is the sample at the waterfall's top edge, once the user has moved it.
    Paused {
        top: Option<f64>,
    },
}

pub struct Transport {
    can_seek: bool,
    state: TransportState,
    seek: Option<Seek>,
    jumps: u64,
    /// Of the picture on screen.
    reported: Activity,
    /// A stream has no more samples. A file that has ended can still be played again.
    has_run_out: bool,
    needs_review: bool,
}

impl Transport {
    pub fn new(can_seek: bool) -> Self {
        let (state, reported) = (TransportState::Playing, Activity::Playing);
        Self { can_seek, state, seek: None, jumps: 0, reported, has_run_out: false, needs_review: false }
    }

    pub fn pause(&mut self) {
        if self.state == TransportState::Playing {
            self.state = TransportState::Paused { top: None };
        }
    }

    /// A file goes on from where it is, and a stream from its newest sample.
    pub fn resume(&mut self) {
        (self.state, self.needs_review) = (TransportState::Playing, false);
        self.jumps += 1;
        self.seek.take_if(|_| !self.can_seek);
    }

    /// Plays a file from its start.
    pub fn replay(&mut self) {
        self.resume();
        self.seek = self.can_seek.then_some(Seek { number: self.jumps, to: SeekTarget::Start });
    }

    /// Puts `top` at the waterfall's top edge, unless it is there already.
    pub fn scroll_to(&mut self, top: f64) {
        if self.top() != Some(top) {
            self.seek_to(top);
        }
    }

    /// Has the span under `top` analysed. A file that is playing plays on from there, and a stream pauses.
    pub fn seek_to(&mut self, top: f64) {
        self.review();
        self.jumps += 1;
        self.seek = Some(Seek { number: self.jumps, to: SeekTarget::Top(top.max(0.0) as u64) });
        if self.is_paused() {
            self.state = TransportState::Paused { top: Some(top) };
        }
    }

    /// A new setting changes the picture. A stream that stands still must then be reviewed.
    pub fn note_new_settings(&mut self) {
        if self.is_paused() || self.has_run_out {
            self.review();
        }
    }

    fn review(&mut self) {
        if !self.can_seek {
            self.pause();
            self.needs_review = true;
        }
    }

    /// Whether a frozen stream's samples must be analysed again. Each need is told once.
    pub fn take_need_of_review(&mut self) -> bool {
        std::mem::take(&mut self.needs_review)
    }

    /// Notes the activity of the picture on screen.
    pub fn note_shown(&mut self, activity: Activity) {
        self.reported = activity;
    }

    /// Notes the activity of the analysis that reads the source itself, which may not be the one on screen.
    pub fn note_source(&mut self, activity: Activity) {
        self.has_run_out = activity == Activity::Ended && !self.can_seek;
    }

    pub fn is_paused(&self) -> bool {
        self.state != TransportState::Playing
    }

    /// Whether a stream is paused. It is still captured and analysed, but the view shows a copy.
    pub fn is_frozen(&self) -> bool {
        self.is_paused() && !self.can_seek
    }

    /// Whether no new samples are coming into view.
    pub fn is_still(&self) -> bool {
        self.is_paused() || self.activity() == Activity::Ended
    }

    pub fn has_run_out(&self) -> bool {
        self.has_run_out
    }

    pub fn activity(&self) -> Activity {
        match self.reported {
            Activity::Reanalysing => Activity::Reanalysing,
            _ if self.has_run_out => Activity::Ended,
            _ if self.is_frozen() => Activity::Paused,
            reported => reported,
        }
    }

    /// The sample at the waterfall's top edge. `None` follows the newest row.
    pub fn top(&self) -> Option<f64> {
        match self.state {
            TransportState::Playing => None,
            TransportState::Paused { top } => top,
        }
    }

    /// The latest move, which the analysis carries out once.
    pub fn seek(&self) -> Option<Seek> {
        self.seek
    }

    /// How often the view has gone anywhere but on to the next sample.
    pub fn jumps(&self) -> u64 {
        self.jumps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_playing_file_plays_on_from_a_seek_and_a_paused_one_stays_there() {
        let mut file = Transport::new(true);
        file.scroll_to(500.0);
        let first = file.seek().unwrap();
        assert_eq!((file.is_paused(), file.top(), first.to), (false, None, SeekTarget::Top(500)));
        file.pause();
        file.scroll_to(500.0);
        let second = file.seek().unwrap();
        assert!(second != first && file.top() == Some(500.0) && !file.is_frozen() && !file.take_need_of_review());
        file.scroll_to(500.0);
        file.pause();
        assert_eq!((file.seek(), file.top()), (Some(second), Some(500.0)));
        // The analysis may not have seen the seek yet.
        file.resume();
        assert_eq!((file.seek(), file.top(), file.is_still()), (Some(second), None, false));
    }

    #[test]
    fn each_replay_is_a_new_move() {
        let mut file = Transport::new(true);
        file.note_source(Activity::Ended);
        file.note_shown(Activity::Ended);
        assert!(file.is_still() && !file.has_run_out());
        let moves = [(); 2].map(|()| {
            file.pause();
            file.replay();
            file.seek().unwrap()
        });
        assert!(moves[0] != moves[1] && moves[1].to == SeekTarget::Start && !file.is_paused());
    }

    #[test]
    fn a_stream_is_reviewed_only_once_its_frozen_picture_must_change() {
        let mut stream = Transport::new(false);
        stream.note_new_settings();
        assert!(!stream.is_paused());
        stream.pause();
        assert!(stream.is_frozen() && stream.activity() == Activity::Paused && !stream.take_need_of_review());
        stream.note_new_settings();
        assert_eq!([(); 2].map(|()| stream.take_need_of_review()), [true, false]);
    }

    #[test]
    fn scrolling_freezes_a_stream_and_resuming_forgets_the_place() {
        let mut stream = Transport::new(false);
        stream.scroll_to(-3.0);
        assert_eq!((stream.is_frozen(), stream.top()), (true, Some(-3.0)));
        assert_eq!(stream.seek().unwrap().to, SeekTarget::Top(0));
        stream.resume();
        assert_eq!((stream.seek(), stream.top(), stream.jumps()), (None, None, 2));
        assert!(!stream.take_need_of_review());
    }

    #[test]
    fn a_stream_that_has_run_out_stays_ended_through_a_review() {
        let mut stream = Transport::new(false);
        stream.note_source(Activity::Ended);
        stream.note_new_settings();
        assert!(stream.is_frozen() && stream.take_need_of_review());
        for (shown, activity) in [(Activity::Reanalysing, Activity::Reanalysing), (Activity::Paused, Activity::Ended)] {
            stream.note_shown(shown);
            assert_eq!(stream.activity(), activity);
        }
    }
}
