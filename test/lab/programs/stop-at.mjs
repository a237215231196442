// Loaded into quorate with --import. It sends the process the signal STOP_WITH as soon as the process announces a step
// that matches STOP_AT. From outside, on a busy machine, the signal could land several steps later.
const wanted = new RegExp(`^\\[\\d+/\\d+\\] (?=\\S+: ).*(?:${process.env.STOP_AT})`, 'm');
const write = process.stderr.write.bind(process.stderr);
let sent = false;

process.stderr.write = (text, ...rest) => {
  const result = write(text, ...rest);
  if (!sent && wanted.test(String(text))) {
    sent = true;
    process.kill(process.pid, process.env.STOP_WITH);
  }
  return result;
};
