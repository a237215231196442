import { expect } from 'chai';
import { minorAfter, minorsAhead } from '../../src/model/facts/version.js';
import { faultsOf, has, takesSetting } from '../../src/model/releases/lookup.js';
import { SERIES } from '../../src/model/releases/table.js';

describe('the table of releases', () => {
  it('knows a feature that was brought back to an older minor version', () => {
    const versions = ['3.3.27', '3.4.26', '3.4.27', '3.5.9', '3.5.10', '3.6.0', undefined];
    expect(versions.filter((version) => has(version, 'bump-revision'))).to.deep.equal(['3.4.27', '3.5.10', '3.6.0']);
  });

  it('gives each fault with the fix that is nearest', () => {
    const fixes = (version, kind) => faultsOf(version).flatMap((fault) => (fault.kind === kind ? [fault.fixedIn] : []));
    expect(fixes('3.5.2', 'data')).to.deep.equal(['3.5.3', '3.5.5', '3.5.6', '3.5.23', '3.7.0']);
    expect(fixes('3.6.10', 'security')).to.deep.equal(['3.6.11', '3.6.13', '3.6.14']);
    expect(fixes('3.5.25', 'membership')).to.deep.equal(['3.5.26', '3.5.31']);
  });

  it('knows no fault of a newest release that a patch would mend', () => {
    for (const { newest } of Object.values(SERIES))
      expect(faultsOf(newest).filter(({ patched }) => patched)).to.deep.equal([]);
  });

  it('knows which minor versions take a setting, or one value of it', () => {
    const taking = (name, value?) => Object.keys(SERIES).filter((minor) => takesSetting(minor, name, value));
    expect(taking('experimental-memory-mlock')).to.deep.equal(['3.5', '3.6']);
    expect(taking('memory-mlock')).to.deep.equal(['3.6', '3.7']);
    expect(taking('v2-deprecation', 'not-yet')).not.to.include('3.6');
    expect(taking('v2-deprecation', 'write-only')).to.include('3.6');
  });

  it('counts minor versions as numbers', () => {
    expect([minorsAhead('3.10.0', '3.9.7'), minorsAhead('3.5.37', '3.7.0')]).to.deep.equal([1, -2]);
    expect(minorsAhead('4.0.0', '3.7.5')).to.be.above(1);
    expect([minorAfter('3.9.1', 1), minorAfter('3.6.0', -1)]).to.deep.equal(['3.10', '3.5']);
  });
});
