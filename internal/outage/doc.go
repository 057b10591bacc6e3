// Package outage is what the default policies know of a host, and what they do
// when it is in trouble. Its aim is to spare a host that is down without ever
// losing a call that a plain client would have had answered.
//
// The parts, each in its own file:
//
//   - Times learns how long the host takes, and notices when it falls silent.
//     It is the only part that a healthy call touches.
//   - Traits describe a call, and a pattern says which calls fail.
//   - evidence decides that the host is down.
//   - A room holds calls back, unsent.
//   - A round shares the trials among the kinds of call in a room.
//   - A pacer lets them out no faster than the host answers.
//   - A backlog notices that the host has no capacity to spare for retries.
//   - A flap notices that the host comes and goes too fast for holding to help.
//   - A Gate joins these into the breaker that has no threshold.
//   - A Limit caps the calls that wait for a silent host.
//   - Streaks finds the routes and credentials that are not worth retrying.
//   - Notes pass what one policy knows to the others of the same call.
//
// Apart from TraitsOf and CallOf, nothing here knows of HTTP.
package outage
